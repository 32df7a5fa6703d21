/* Threads at SCHED_IDLE post a semaphore while busy threads leave them hardly any CPU. An ordinary
 * thread that waits on it with a short timeout is not held up by them. Measures time. */
#include "case.h"

enum { WAITERS = 4, POSTERS = 4, BUSY = 2 };
static sem_t news;
static atomic_long longest_ms;

static void *post_when_idle(void *unused) {
    MUST(sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0}));
    for (;; sem_trywait(&news)) sem_post(&news);
    return unused;
}

static void *stay_busy(void *unused) {
    for (;;) spin(1);
    return unused;
}

static void *wait_briefly(void *unused) {
    for (double end = now() + 1.5, began; (began = now()) < end;) {
        struct timespec soon = after(CLOCK_MONOTONIC, 1);
        sem_clockwait(&news, CLOCK_MONOTONIC, &soon);
        long ms = (long)((now() - began) * 1e3);
        if (ms > longest_ms) longest_ms = ms;
    }
    return unused;
}

int main(void) {
    pthread_t waiters[WAITERS], others[POSTERS];
    MUST(sem_init(&news, 0, 0));
    start_all(others, BUSY, stay_busy);
    start_all(others, POSTERS, post_when_idle);
    start_all(waiters, WAITERS, wait_briefly);
    join_all(waiters, WAITERS);
    CHECK(longest_ms < 150, "a wait of 1 ms took %ld", (long)longest_ms);
    _exit(pass());
}
