/* A child is the child of the thread that made it. That thread is offered its SIGCHLD first, only
 * it can wait for it with __WNOTHREAD, and its end is what the parent-death signal tells of. */
#include "case.h"
#include <spawn.h>
#include <sys/prctl.h>

enum { THREADS = 4, ROUNDS = 20 };
static pthread_mutex_t one_child_at_a_time = PTHREAD_MUTEX_INITIALIZER;
static __thread volatile int signalled;
static int ready[2];

static void note_signal(int signal) {
    signalled = 1;
}

static void end_at_once(long unused) {}

static void *await_own_children(void *unused) {
    sigset_t open = set_of(0);
    for (int round = 0; round < ROUNDS; round++) {
        pid_t child;
        OK(pthread_mutex_lock(&one_child_at_a_time));
        signalled = 0;
        if (round % 2) { /* libc's own functions block signals for a while */
            if (!(child = (pid_t)syscall(SYS_fork))) _exit(0);
        } else {
            OK(posix_spawn(&child, "/bin/sleep", NULL, NULL, (char *[]){"sleep", "9", NULL},
                           (char *[]){NULL}));
            MUST(kill(child, SIGKILL));
        }
        for (double limit = now() + 10; !signalled;
             ppoll(NULL, 0, &(struct timespec){0, 1000000}, &open))
            CHECK(now() < limit, "the SIGCHLD went to another thread");
        reap(child);
        OK(pthread_mutex_unlock(&one_child_at_a_time));
    }
    return unused;
}

static void *wait_for_none(void *child) {
    FAILS(waitpid((pid_t)(long)child, NULL, __WNOTHREAD), ECHILD);
    return NULL;
}

static void *wait_for_own(void *unused) {
    pid_t child = fork_to(end_at_once, 0);
    join(start(wait_for_none, child));
    nap(1);
    GIVES(waitpid(child, NULL, __WNOTHREAD), child);
    return unused;
}

static void die_with_parent(long unused) {
    MUST(prctl(PR_SET_PDEATHSIG, SIGUSR1));
    MUST(write(ready[1], "x", 1));
    nap(10000);
}

/* Its child outlasts the time after which spare kernel threads retire. */
static void *leave_a_child(void *ms) {
    pid_t child = fork_to(die_with_parent, 0);
    MUST(read(ready[0], &(char){0}, 1));
    nap((int)(long)ms);
    GIVES(waitpid(child, NULL, WNOHANG), 0);
    return (void *)(long)child;
}

static void *reap_orphan(void *child) {
    GIVES(reap((pid_t)(long)child), 128 + SIGUSR1);
    exit(pass());
}

int main(void) {
    pthread_t threads[THREADS];
    handle(SIGCHLD, note_signal, SA_RESTART);
    start_all(threads, THREADS, await_own_children);
    join_all(threads, THREADS);
    CHECK(!signalled, "the main thread got a SIGCHLD");
    handle(SIGCHLD, SIG_DFL, 0);

    join(start(wait_for_own, 0));

    MUST(pipe(ready));
    GIVES(reap((pid_t)(long)join(start(leave_a_child, 700))), 128 + SIGUSR1);
    start(reap_orphan, (long)leave_a_child(0));
    pthread_exit(NULL);
}
