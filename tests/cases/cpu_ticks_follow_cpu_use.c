/* The signal of a timer on CPU time goes to a thread that is using the CPU: bound or not, in a long
 * system call, or between short sleeps. A main thread that only sleeps is left alone. Measures
 * time. */
#include "case.h"
#include <sys/resource.h>
#include <sys/time.h>

enum { COMPUTES, LOWERS_PRIORITY, IS_PINNED, CALLS_THE_KERNEL, SLEEPS_OFTEN, WAYS };
enum { TICKS = 50, TICK_US = 4000 };
static atomic_int stop, on_worker, on_main;
static __thread int is_worker;

static void count_tick(int signal) {
    is_worker ? on_worker++ : on_main++;
}

static void *work(void *way) {
    static char buffer[1 << 20];
    int zeroes = open("/dev/zero", O_RDONLY);
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    if ((long)way == IS_PINNED) MUST(sched_setaffinity(0, sizeof here, &here));
    if ((long)way == LOWERS_PRIORITY)
        MUST(setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 1));
    for (is_worker = 1; !stop;) {
        if ((long)way == CALLS_THE_KERNEL)
            MUST(read(zeroes, buffer, sizeof buffer));
        else
            spin(0.1);
        if ((long)way == SLEEPS_OFTEN) usleep(50);
    }
    return NULL;
}

/* Two threads that compute share the ticks. */
static void *compute_as_main(void *unused) {
    while (!stop) spin(0.1);
    return unused;
}

static void start_timer(int which) {
    MUST(setitimer(which, &(struct itimerval){{0, TICK_US}, {0, TICK_US}}, NULL));
}

static void count_ticks(void) {
    while (on_worker + on_main < TICKS) poll(NULL, 0, 50);
}

static void profile_one_thread(long way) {
    int is_virtual = way == LOWERS_PRIORITY;
    handle(is_virtual ? SIGVTALRM : SIGPROF, count_tick, SA_RESTART);
    if (way == COMPUTES) start_timer(ITIMER_PROF); /* before the first thread */
    start(work, way);
    if (way != COMPUTES) start_timer(is_virtual ? ITIMER_VIRTUAL : ITIMER_PROF);
    count_ticks();
    CHECK(on_main <= TICKS / 10, "way %ld: a sleeping thread got %d ticks, a busy one %d", way,
          on_main, on_worker);
}

static void profile_two_threads(long way) {
    handle(SIGPROF, count_tick, SA_RESTART);
    start(work, way);
    start(compute_as_main, 0);
    start_timer(ITIMER_PROF);
    count_ticks();
    /* The kernel itself can favour one of two CPUs by far. */
    CHECK(!under_weft() || (on_worker > TICKS / 8 && on_main > TICKS / 8),
          "way %ld: two busy threads got %d and %d ticks", way, on_worker, on_main);
}

int main(void) {
    for (long way = 0; way < WAYS; way++) in_child(profile_one_thread, way);
    in_child(profile_two_threads, LOWERS_PRIORITY);
    in_child(profile_two_threads, CALLS_THE_KERNEL);
    wake_weft();
    return pass();
}
