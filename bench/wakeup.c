/* How late a thread runs once it is due. */
#include "bench/workloads.h"

#include <semaphore.h>

enum {
    SLEEP_NS = NS_PER_MS,
    BUSY_STEPS = 1000000, /* some hundreds of microseconds: far longer than a wake-up */
};

static void keep_sleeping(struct worker *self) {
    while (!stopping()) {
        int64_t due = now_ns() + SLEEP_NS;
        sleep_ns(SLEEP_NS);
        int64_t lateness = now_ns() - due;
        require(lateness >= 0, "a sleep ended early");
        worker_count_latency(self, lateness);
    }
}

void run_sleep(void) {
    measure_team(keep_sleeping);
}

static void sleep_or_compute(struct worker *self) {
    if (self->index == 0) keep_sleeping(self);
    while (!stopping()) compute(BUSY_STEPS);
}

void run_sleep_busy(void) {
    measure_team(sleep_or_compute);
}

static sem_t woken, answered;
static int64_t woken_at_ns; /* the waker's until it posts woken; 0 ends the wakee */

static void wake_and_compute(void) {
    while (!stopping()) {
        woken_at_ns = now_ns();
        SYSTEM(sem_post(&woken));
        compute(BUSY_STEPS);
        SYSTEM(sem_wait(&answered));
        require(woken_at_ns < 0, "the waker went on before the wakee had run");
    }
    woken_at_ns = 0;
    SYSTEM(sem_post(&woken));
}

static void await_waker(struct worker *self) {
    for (;;) {
        SYSTEM(sem_wait(&woken));
        if (woken_at_ns == 0) return;
        worker_count_latency(self, now_ns() - woken_at_ns);
        woken_at_ns = -1;
        SYSTEM(sem_post(&answered));
    }
}

static void wake_or_wait(struct worker *self) {
    if (self->index == 0)
        wake_and_compute();
    else
        await_waker(self);
}

void run_wakee(void) {
    SYSTEM(sem_init(&woken, 0, 0));
    SYSTEM(sem_init(&answered, 0, 0));
    measure_team(wake_or_wait);
}
