/* Actions that start and end things: threads, signals, streams, processes and libraries. */
#include "stress.h"
#include <dlfcn.h>
#include <spawn.h>
#include <sys/prctl.h>

enum { MAX_TEAM = 8, MAX_STREAM = 300000, CHILD_STATUS = 42 };

static atomic_long detached_alive, signals_in_flight;
static pthread_key_t detached_key;

static void detached_ended(void *value) {
    detached_alive--;
}
static void signal_arrived(int sig) {
    signals_in_flight--;
}

void lifetimes_init(void) {
    OK(pthread_key_create(&detached_key, detached_ended));
    handle(SIGRTMIN, signal_arrived, SA_RESTART);
}

void lifetimes_audit(void) {
    AWAIT(detached_alive == 0, "%ld detached threads never ended", detached_alive);
    AWAIT(signals_in_flight == 0, "%ld signals never arrived", signals_in_flight);
}

struct team {
    pthread_barrier_t barrier;
    atomic_long chosen;
};

static void *team_member(void *arg) {
    static __thread int fresh = 1;
    struct team *team = arg;
    CHECK(fresh--, "a new thread has an old thread's variables");
    team->chosen += pthread_barrier_wait(&team->barrier) == PTHREAD_BARRIER_SERIAL_THREAD;
    return arg;
}

static void run_team(int size, size_t stack_size) {
    pthread_t threads[MAX_TEAM];
    pthread_attr_t attr;
    struct team team = {.chosen = 0};
    OK(pthread_barrier_init(&team.barrier, NULL, size));
    OK(pthread_attr_init(&attr));
    OK(pthread_attr_setstacksize(&attr, stack_size));
    for (int i = 0; i < size; i++) threads[i] = start_with(&attr, team_member, (long)&team);
    for (int i = 0; i < size; i++) CHECK(join(threads[i]) == &team, "join gave a wrong result");
    GIVES(team.chosen, 1);
    OK(pthread_barrier_destroy(&team.barrier));
    OK(pthread_attr_destroy(&attr));
}

void create_and_join(struct worker *w) {
    int size = 1 + pick(w, MAX_TEAM);
    run_team(size, (64UL << 10) << pick(w, 8));
}

static void *detached(void *ms) {
    OK(pthread_setspecific(detached_key, &detached_key));
    if (ms) nap((long)ms);
    return NULL;
}

void create_detached(struct worker *w) {
    detached_alive++;
    pthread_t thread = start(detached, pick(w, 2));
    dawdle(w);
    OK(pthread_detach(thread));
}

enum fate { IN_CONDITION, IN_SEMAPHORE, IN_SLEEP, IN_READ, IN_LOOP, FATES };
struct victim {
    enum fate fate;
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    sem_t sem;
    int pipe[2], cleanups;
};

static void clean_up(void *arg) {
    struct victim *v = arg;
    OK(pthread_mutex_unlock(&v->mutex));
    v->cleanups++;
}

static void *await_cancel(void *arg) {
    struct victim *v = arg;
    char byte;
    mask(SIG_BLOCK, SIGRTMIN); /* cancelled inside the handler, it would miscount the signal */
    OK(pthread_mutex_lock(&v->mutex));
    pthread_cleanup_push(clean_up, v);
    if (v->fate == IN_LOOP) OK(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL));
    for (;;) {
        if (v->fate == IN_CONDITION) OK(pthread_cond_wait(&v->cond, &v->mutex));
        if (v->fate == IN_SEMAPHORE) FAIL("sem_wait gave %d", sem_wait(&v->sem));
        if (v->fate == IN_SLEEP) FAIL("sleep gave %u", sleep(3600));
        if (v->fate == IN_READ) FAIL("read gave %ld", read(v->pipe[0], &byte, 1));
    }
    pthread_cleanup_pop(0);
    return NULL;
}

void cancel_thread(struct worker *w) {
    struct victim v = {.fate = pick(w, FATES),
                       .mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP,
                       .cond = PTHREAD_COND_INITIALIZER};
    MUST(sem_init(&v.sem, 0, 0));
    MUST(pipe2(v.pipe, O_CLOEXEC));
    pthread_t thread = start(await_cancel, (long)&v);
    if (pick(w, 2)) sched_yield();
    dawdle(w);
    OK(pthread_cancel(thread));
    CHECK(join(thread) == PTHREAD_CANCELED && v.cleanups == 1, "fate %d: %d cleanups", v.fate,
          v.cleanups);
    MUST(close(v.pipe[0]));
    MUST(close(v.pipe[1]));
}

void send_signal(struct worker *w) {
    signals_in_flight++;
    if (pick(w, 4) == 0)
        MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){0}));
    else
        OK(pthread_kill(workers[pick(w, worker_count)].thread, SIGRTMIN));
}

struct stream {
    int ends[2];
    long size;
    unsigned char *bytes;
};

static void *write_stream(void *arg) {
    struct stream *s = arg;
    mask(SIG_BLOCK, SIGRTMIN); /* so nothing may cut the write short */
    GIVES(write(s->ends[1], s->bytes, s->size), s->size);
    return NULL;
}

void stream_bytes(struct worker *w) {
    struct stream s = {.size = 1 + pick(w, pick(w, 8) ? 100 : MAX_STREAM)};
    unsigned char chunk[16384], salt = pick(w, 256);
    int poll_first = pick(w, 2);
    CHECK(s.bytes = malloc(s.size), "out of memory");
    for (long i = 0; i < s.size; i++) s.bytes[i] = i % 251 + salt;
    MUST(pick(w, 2) ? pipe2(s.ends, O_CLOEXEC)
                    : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, s.ends));
    pthread_t writer = start(write_stream, (long)&s);
    for (long done = 0, n; done < s.size; done += n) {
        if (poll_first)
            GIVES(TEMP_FAILURE_RETRY(poll(&(struct pollfd){s.ends[0], POLLIN, 0}, 1, -1)), 1);
        n = read(s.ends[0], chunk, sizeof chunk);
        CHECK(n > 0 && memcmp(chunk, s.bytes + done, n) == 0, "read gave %ld or wrong bytes: %m",
              n);
    }
    join(writer);
    MUST(close(s.ends[0]));
    MUST(close(s.ends[1]));
    free(s.bytes);
}

static void forked(long team_size) {
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    if (team_size) run_team(team_size, 1 << 20);
    _exit(CHILD_STATUS);
}

void fork_child(struct worker *w) {
    GIVES(reap(fork_to(forked, pick(w, 3))), CHILD_STATUS);
}

void spawn_child(struct worker *w) {
    int fails = pick(w, 2);
    char *argv[] = {fails ? "/bin/false" : "/bin/true", NULL};
    pid_t pid;
    OK(posix_spawn(&pid, argv[0], NULL, NULL, argv, environ));
    GIVES(reap(pid), fails);
}

void load_library(struct worker *w) {
    void *library = dlopen("libm.so.6", RTLD_NOW);
    CHECK(library, "%s", dlerror());
    double (*square_root)(double) = dlsym(library, "sqrt");
    double root = pick(w, 1000);
    dawdle(w);
    CHECK(square_root && square_root(root * root) == root, "the library does not work");
    OK(dlclose(library));
}
