/* Queued signals arrive in the kernel's order: the thread's own before the process's, lower
 * numbers first, each number in the order sent. Standard signals merge; real-time ones do not. */
#include "case.h"

enum { EACH = 50 };
static sem_t go;
static atomic_int handled;

static void expect(int sig, int value) {
    siginfo_t info;
    sigset_t all;
    sigfillset(&all);
    GIVES(sigtimedwait(&all, &info, &(struct timespec){0}), sig);
    CHECK(info.si_code == SI_QUEUE && info.si_pid == getpid() && info.si_value.sival_int == value,
          "signal %d: code %d, value %d, not %d", sig, info.si_code, info.si_value.sival_int,
          value);
}

static void in_order(int sig, siginfo_t *info, void *context) {
    GIVES(info->si_value.sival_int, handled++);
}

static void *receiver(void *arg) {
    MUST(sem_wait(&go));
    expect(SIGUSR1, 0);
    for (int i = 0; i < EACH; i++) expect(SIGRTMIN + 1, i);
    for (int i = 0; i < EACH; i++) expect(SIGRTMIN + 2, i);
    for (int i = 0; i < EACH; i++) expect(SIGRTMIN, i);
    CHECK(!is_pending(SIGUSR1), "a standard signal was queued twice");

    for (int i = 0; i < EACH; i++) MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){i}));
    mask(SIG_UNBLOCK, SIGRTMIN);
    CHECK(handled == EACH, "only %d signals were handled before the unblocking returned", handled);
    return NULL;
}

int main(void) {
    MUST(sem_init(&go, 0, 0));
    handle_info(SIGRTMIN, in_order, 0);
    mask(SIG_BLOCK, SIGUSR1);
    for (int i = 0; i < 3; i++) mask(SIG_BLOCK, SIGRTMIN + i);
    pthread_t t = start(receiver, 0);
    for (int i = 0; i < EACH; i++) {
        MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){i}));
        OK(pthread_sigqueue(t, SIGRTMIN + 2, (union sigval){i}));
        OK(pthread_sigqueue(t, SIGRTMIN + 1, (union sigval){i}));
        OK(pthread_sigqueue(t, SIGUSR1, (union sigval){i}));
    }
    CHECK(is_pending(SIGRTMIN) && !is_pending(SIGUSR1), "the main thread's pending set is wrong");
    MUST(sem_post(&go));
    join(t);
    return pass();
}
