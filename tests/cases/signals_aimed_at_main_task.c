/* The main thread gets the signals that name it from outside: those of a timer made before any
 * other thread, and those that another process sends with tgkill. */
#include "case.h"

static atomic_int timer_runs, child_runs, elsewhere, done;

static void on_signal(int sig) {
    elsewhere += gettid() != getpid();
    ++*(sig == SIGUSR1 ? &timer_runs : &child_runs);
}

static void *bystander(void *arg) {
    while (!done) nap(1);
    return arg;
}

int main(void) {
    handle(SIGUSR1, on_signal, SA_RESTART);
    handle(SIGUSR2, on_signal, SA_RESTART);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
    event._sigev_un._tid = gettid();
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    pthread_t t = start(bystander, 0);

    struct timespec period = {0, 5000000};
    MUST(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL));
    AWAIT(timer_runs >= 3, "the timer's signal came %d times", timer_runs);
    MUST(timer_delete(timer));

    pid_t parent = getpid(), child = fork();
    MUST(child);
    if (!child) _exit(tgkill(parent, parent, SIGUSR2) != 0);
    CHECK(reap(child) == 0, "the child could not signal the main thread");
    AWAIT(child_runs == 1, "the child's signal never came");
    CHECK(!elsewhere, "a handler ran in another thread");
    done = 1;
    join(t);
    return pass();
}
