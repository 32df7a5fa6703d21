/* usage: subject [STEP...]
 *
 * A threaded program that accepts every error which it could get natively, and checks that the
 * rest works. It takes the steps in order; the default is `work`. At the end it says whether its
 * threads were Gs. A step such as nproc=3 lowers that resource limit. */
#include "tests/trust/restrict.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { THREADS = 40, SLEEPERS = 300, EXCHANGES = 4, STOPS = 30, TIMERS = 600, LONG_SLEEP_MS = 200 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static long total;
static atomic_int flag, made;

static int try_start(pthread_t *thread, size_t stack_size, void *(*run)(void *), long argument) {
    pthread_attr_t attributes;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstacksize(&attributes, stack_size));
    int error = pthread_create(thread, &attributes, run, (void *)argument);
    CHECK(!error || error == EAGAIN, "pthread_create: %s", strerror(error));
    made += !error;
    return !error;
}

static void *count_and_wait(void *unused) {
    witness();
    OK(pthread_mutex_lock(&mutex));
    long before = total;
    sched_yield();
    total = before + 1;
    struct timespec soon = after(CLOCK_REALTIME, 3);
    while (pthread_cond_timedwait(&never, &mutex, &soon) != ETIMEDOUT) continue;
    OK(pthread_mutex_unlock(&mutex));
    return unused;
}

static void crowd(int count) {
    static pthread_t threads[SLEEPERS];
    int started = 0;
    total = 0;
    for (int i = 0; i < count; i++)
        started += try_start(&threads[started], (64 << 10) * (1 + i % 3), count_and_wait, 0);
    join_all(threads, started);
    CHECK(total == started, "%ld of %d threads counted", total, started);
}

static int ends[2];

static void *send_slowly(void *unused) {
    for (int i = 0; i < EXCHANGES; i++) {
        nap(1);
        GIVES(write(ends[1], &i, sizeof i), sizeof i);
    }
    return unused;
}

static void receive(int failed_to_open) {
    pthread_t sender;
    CHECK(!failed_to_open || errno == EMFILE, "opening descriptors: %m");
    if (failed_to_open) return;
    if (try_start(&sender, 1 << 20, send_slowly, 0)) {
        for (int i = 0, got; i < EXCHANGES; i++) {
            if (i % 2) GIVES(poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1), 1);
            GIVES(read(ends[0], &got, sizeof got), sizeof got);
            CHECK(got == i, "message %d came in place of %d", got, i);
        }
        join(sender);
    }
    close(ends[0]);
    close(ends[1]);
}

static void raise_flag(int signal) {
    flag = signal;
}

static void *spin_until_signalled(void *unused) {
    flag = -1;
    while (flag != SIGUSR1) continue;
    return unused;
}

static void preempt_and_signal(void) {
    pthread_t spinner;
    flag = 0;
    handle(SIGUSR1, raise_flag, 0);
    if (!try_start(&spinner, 1 << 20, spin_until_signalled, 0)) return;
    while (!flag) continue;
    OK(pthread_kill(spinner, SIGUSR1));
    join(spinner);
}

static void *unlock_later(void *fd) {
    nap(2);
    MUST(flock((int)(long)fd, LOCK_UN));
    return NULL;
}

/* One thread blocks in the kernel until another has run. */
static void block_in_kernel(void) {
    pthread_t holder;
    char path[40];
    int held = memfd_create("lock", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", held);
    int wanted = open(path, O_RDONLY);
    if (wanted >= 0 && !flock(held, LOCK_EX) && try_start(&holder, 1 << 20, unlock_later, held)) {
        MUST(flock(wanted, LOCK_EX));
        join(holder);
    }
    close(held);
    close(wanted);
}

static void work(void) {
    crowd(THREADS);
    receive(pipe(ends));
    receive(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    preempt_and_signal();
    block_in_kernel();
    crowd(SLEEPERS);
}

static void *sleep_long(void *unused) {
    witness();
    double began = now();
    nap(LONG_SLEEP_MS);
    CHECK(now() - began >= LONG_SLEEP_MS / 1e3, "a sleep ended early");
    return unused;
}

/* Enough at once for a timer heap to grow twice. */
static void many_timers(void) {
    static pthread_t threads[TIMERS];
    int started = 0;
    for (int i = 0; i < TIMERS; i++)
        started += try_start(&threads[started], 64 << 10, sleep_long, 0);
    join_all(threads, started);
}

static void stop_and_continue(long parent) {
    for (int i = 0; i < STOPS; i++) {
        MUST(kill((pid_t)parent, SIGSTOP));
        nap(i % 5);
        MUST(kill((pid_t)parent, SIGCONT));
        nap(i % 7);
    }
}

static void work_between_stops(void) {
    int status;
    pid_t child = fork_to(stop_and_continue, getpid());
    while (waitpid(child, &status, WNOHANG) != child) work();
    CHECK(status == 0, "the child failed");
}

static void lock_memory(void) {
    if (mlockall(MCL_CURRENT | MCL_FUTURE)) CHECK(errno == ENOMEM, "mlockall: %m");
}

/* Reading the time would fault too, so it only makes a thread. */
static void start_without_rdtsc(void) {
    pthread_t thread;
    MUST(prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
    join_all(&thread, try_start(&thread, 64 << 10, identity, 0));
    MUST(prctl(PR_SET_TSC, PR_TSC_ENABLE));
}

static void require_threads(void) {
    CHECK(made, "no thread could be made");
}

/* An address space is given as the KiB beyond what is mapped now. */
static int lower_limit(const char *step) {
    static const char *const names[RLIM_NLIMITS] = {[RLIMIT_AS] = "as=",
                                                    [RLIMIT_NPROC] = "nproc=",
                                                    [RLIMIT_NOFILE] = "nofile=",
                                                    [RLIMIT_SIGPENDING] = "sigpending="};
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        const char *name = names[resource];
        if (!name || strncmp(step, name, strlen(name)) != 0) continue;
        rlim_t value = strtoul(step + strlen(name), NULL, 10);
        if (resource == RLIMIT_AS)
            value = (value + status_field("/proc/self/status", "\nVmSize:")) << 10;
        MUST(setrlimit(resource, &(struct rlimit){value, value}));
        return 1;
    }
    return 0;
}

static void take(const char *step) {
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {{"work", work},
                 {"timers", many_timers},
                 {"stops", work_between_stops},
                 {"mlockall", lock_memory},
                 {"mdwe", forbid_writable_text},
                 {"no-rdtsc", start_without_rdtsc},
                 {"made", require_threads}};
    for (int i = 0; i < COUNT(steps); i++)
        if (strcmp(step, steps[i].name) == 0) return steps[i].run();
    CHECK(lower_limit(step), "no step is called '%s'", step);
}

int main(int argc, char **argv) {
    if (argc == 1) work();
    for (int i = 1; i < argc; i++) take(argv[i]);
    const char *verdict = saw_a_g ? "ok: Gs\n" : made ? "ok: native threads\n" : "ok: no threads\n";
    return write(1, verdict, strlen(verdict)) < 0;
}
