/* A child forked by a non-main thread holds that thread alone, with its variables, and can run
 * threads of its own. Its parent-death signal does not fire while the forking thread lives. */
#include "case.h"
#include <sys/prctl.h>

enum { N = 4 };
static atomic_long steps;
static atomic_int done, arrived;
static __thread int mine, hooks;

static void before(void) {
    hooks = 1;
}
static void in_parent(void) {
    hooks += 10;
}
static void as_child(void) {
    hooks += 100;
}

static void *churn(void *arg) {
    for (; !done; steps++) {
        void *volatile p = malloc(5000);
        free(p);
        if ((long)arg % 2) nap(1);
    }
    return NULL;
}

static void *meet(void *arg) {
    nap(2);
    for (arrived++; arrived < N;) {
    }
    return NULL;
}

static void *forker(void *arg) {
    mine = 7;
    for (int round = 0; round < 5; round++) {
        pid_t pid;
        MUST(pid = fork());
        if (pid == 0) {
            pthread_t t[N];
            long frozen = steps;
            MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
            CHECK(mine == 7 && hooks == 101, "the child has variable %d, fork handlers %d", mine,
                  hooks);
            CHECK(gettid() == getpid(), "the child's thread id is not its process id");
            start_all(t, N, meet);
            join_all(t, N);
            nap(20);
            CHECK(steps == frozen, "the parent's other threads run in the child");
            _exit(42);
        }
        int status = reap(pid);
        CHECK(status == 42 && hooks == 11, "child status %d, fork handlers %d", status, hooks);
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    pthread_atfork(before, in_parent, as_child);
    start_all(t, N, churn);
    join(start(forker, 0));
    done = 1;
    join_all(t, N);
    return pass();
}
