/* A SIGEV_THREAD timer runs its function in a new thread, even as the process's first. A
 * SIGEV_THREAD_ID timer signals just the thread it names, and counts overruns while blocked. */
#include "case.h"

enum { N = 4, TICKS = 5 };
static atomic_int calls;
static __thread volatile int ticks, own_value;

static timer_t every_2_ms(struct sigevent *event) {
    timer_t timer;
    MUST(timer_create(CLOCK_MONOTONIC, event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){{0, 2000000}, {0, 2000000}}, NULL));
    return timer;
}

static void notified(union sigval value) {
    witness();
    CHECK(value.sival_int == 7 && gettid() != getpid(), "wrong value or thread");
    calls++;
}

static void tick(int sig, siginfo_t *info, void *context) {
    CHECK(info->si_code == SI_TIMER && info->si_value.sival_int == own_value,
          "thread %d got code %d, value %d", own_value, info->si_code, info->si_value.sival_int);
    ticks++;
}

static void *target(void *arg) {
    own_value = (long)arg + 1;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN, .sigev_value = {own_value}};
    event._sigev_un._tid = gettid();
    timer_t timer = every_2_ms(&event);
    while (ticks < TICKS)
        if (own_value % 2) nap(1);

    siginfo_t info;
    sigset_t set = set_of(SIGRTMIN);
    mask(SIG_BLOCK, SIGRTMIN);
    nap(50);
    GIVES(sigwaitinfo(&set, &info), SIGRTMIN);
    CHECK(info.si_overrun >= 10, "%d overruns in 25 periods", info.si_overrun);
    MUST(timer_delete(timer));
    return NULL;
}

int main(void) {
    pthread_t t[N];
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value = {7}};
    event.sigev_notify_function = notified;
    timer_t timer = every_2_ms(&event);
    AWAIT(calls >= TICKS, "the timer's function ran %d times", calls);
    MUST(timer_delete(timer));

    handle_info(SIGRTMIN, tick, 0);
    start_all(t, N, target);
    join_all(t, N);
    return pass();
}
