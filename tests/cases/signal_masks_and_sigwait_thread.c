/* Each thread inherits and then keeps its own signal mask. A signal sent to the process
 * goes to the one thread that leaves it unblocked, or in order to the one in sigwait. */
#include "case.h"

enum { N = 8, CHOSEN = 5, QUEUED = 50 };
static atomic_int ready, done, handled;
static __thread int me = -1;
static unsigned long common;

static void on_signal(int sig) {
    CHECK(me == CHOSEN, "SIGUSR1 ran in thread %d, which blocks it", me);
    handled++;
}

static void *worker(void *arg) {
    me = (long)arg;
    CHECK(blocked() == common, "a new thread has mask %lx, not %lx", blocked(), common);
    unsigned long mine = common | BIT(SIGRTMIN + 1 + me);
    mask(SIG_BLOCK, SIGRTMIN + 1 + me);
    if (me == CHOSEN) mask(SIG_UNBLOCK, SIGUSR1), mine &= ~BIT(SIGUSR1);
    for (ready++; !done; me % 4 ? nap(1) : spin(1))
        CHECK(blocked() == mine, "thread %d has mask %lx, not %lx", me, blocked(), mine);
    return NULL;
}

static void *waiter(void *arg) {
    sigset_t set;
    siginfo_t info;
    int sig;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    for (int i = 0; i < QUEUED; i++) {
        CHECK(sigwaitinfo(&set, &info) == SIGRTMIN, "sigwaitinfo: %m");
        CHECK(info.si_value.sival_int == i && info.si_pid == getpid(),
              "signal %d has wrong details", i);
    }
    sigaddset(&set, SIGTERM);
    CHECK(sigwait(&set, &sig) == 0 && sig == SIGTERM, "sigwait did not return SIGTERM");
    return NULL;
}

int main(void) {
    pthread_t t[N];
    handle(SIGUSR1, on_signal, 0);
    mask(SIG_SETMASK, SIGUSR1);
    mask(SIG_BLOCK, SIGTERM);
    mask(SIG_BLOCK, SIGRTMIN);
    common = BIT(SIGUSR1) | BIT(SIGTERM) | BIT(SIGRTMIN);
    start_all(t, N, worker);
    pthread_t w = start(waiter, 0);
    AWAIT(ready == N, "only %d threads started", ready);
    for (int i = 0; i < QUEUED; i++) {
        MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = i}));
        if (i % 5) continue;
        MUST(kill(getpid(), SIGUSR1));
        AWAIT(handled == i / 5 + 1, "SIGUSR1 was not delivered");
    }
    MUST(kill(getpid(), SIGTERM));
    join(w);
    done = 1;
    join_all(t, N);
    return pass();
}
