/* A timer on the main thread's CPU clock, or a perf counter on it, goes on following that thread
 * when it was set up before the first other thread. */
#include "case.h"
#include <linux/perf_event.h>

static atomic_int ticks, strays;

static void count_tick(int signal) {
    gettid() == getpid() ? ticks++ : strays++;
}

static void time_own_clock(long unused) {
    timer_t timer;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN, ._sigev_un._tid = gettid()};
    handle(SIGRTMIN, count_tick, SA_RESTART);
    MUST(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer));
    MUST(timer_settime(timer, 0, &(struct itimerspec){{0, 10000000}, {0, 10000000}}, NULL));
    wake_weft();
    use_cpu(200);
    CHECK(ticks >= 10 && !strays, "%d of 20 ticks came, and %d went astray", ticks, strays);
}

static void count_own_time(long unused) {
    struct perf_event_attr what = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof what, .config = PERF_COUNT_SW_TASK_CLOCK};
    int counter = (int)syscall(SYS_perf_event_open, &what, 0, -1, -1, 0);
    if (counter < 0) return;
    wake_weft();
    use_cpu(100);
    long ns;
    MUST(read(counter, &ns, sizeof ns));
    CHECK(ns > 70000000, "perf counted %ld ms of 100", ns / 1000000);
}

int main(void) {
    in_child(time_own_clock, 0);
    in_child(count_own_time, 0);
    wake_weft();
    return pass();
}
