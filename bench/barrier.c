/* Barriers. After each one, a thread checks that its neighbour has reached it too. */
#include "bench/workloads.h"

#include <pthread.h>
#include <sched.h>

enum { SPINS_BEFORE_YIELD = 100 };

/* The barrier under test orders both, so their accesses are relaxed. */
static struct progress { _Atomic uint64_t round; } CACHE_ALIGNED *reached, last;

static void (*arrive)(void);

static void go_in_step(struct worker *self) {
    struct progress *neighbour = &reached[(self->index + 1) % settings.threads];
    for (uint64_t round = 1;; round++) {
        if (self->index == 0 && stopping())
            atomic_store_explicit(&last.round, round, memory_order_relaxed);
        atomic_store_explicit(&reached[self->index].round, round, memory_order_relaxed);
        arrive();
        require(atomic_load_explicit(&neighbour->round, memory_order_relaxed) >= round,
                "a thread left the barrier early");
        worker_count(self, 1);
        if (atomic_load_explicit(&last.round, memory_order_relaxed) == round) return;
    }
}

static void run_rounds(void (*chosen)(void)) {
    arrive = chosen;
    reached = allocate_array(settings.threads, sizeof *reached);
    measure_team(go_in_step);
}

static pthread_barrier_t barrier CACHE_ALIGNED;

static void arrive_and_sleep(void) {
    int code = pthread_barrier_wait(&barrier);
    if (code != PTHREAD_BARRIER_SERIAL_THREAD) require_zero(code, "pthread_barrier_wait");
}

void run_barrier(void) {
    PTHREAD(pthread_barrier_init(&barrier, NULL, settings.threads));
    run_rounds(arrive_and_sleep);
}

/* Each arrival releases its thread's writes to the acquire that sees the round complete. */
static void arrive_and_spin(void) {
    static _Atomic uint64_t arrivals CACHE_ALIGNED;
    uint64_t ticket = atomic_fetch_add_explicit(&arrivals, 1, memory_order_release);
    uint64_t complete = (ticket / settings.threads + 1) * settings.threads;
    for (unsigned spins = 0; atomic_load_explicit(&arrivals, memory_order_acquire) < complete;) {
        if (spins++ < SPINS_BEFORE_YIELD)
            __builtin_ia32_pause();
        else
            SYSTEM(sched_yield());
    }
}

void run_spin_barrier(void) {
    run_rounds(arrive_and_spin);
}
