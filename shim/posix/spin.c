/* Yielding, and spin locks, whose holder may be waiting for this very P. */
#include "runtime/policy/next.h"
#include "shim/posix/interpose.h"

#include <threads.h>

WF_HOOK_FOR_SPEED(sched_yield, "GLIBC_2.2.5");
WF_HOOK_FOR_SPEED(thrd_yield, "GLIBC_2.28");
WF_HOOK_FOR_SPEED(pthread_spin_lock, "GLIBC_2.34");

/* glibc's value on x86-64. Any lower one means locked. */
#define SPIN_FREE 1
#define SPINS_BEFORE_YIELD 64

static inline int yield(struct wf_g *g) {
    wf_begin(g);
    wf_yield(g);
    wf_end(g);
    return 0;
}

int wf_sched_yield(void) {
    struct wf_g *g = wf_current();
    return wf_likely(g) ? yield(g) : WF_REAL(sched_yield)();
}

void wf_thrd_yield(void) {
    sched_yield();
}

int wf_pthread_spin_lock(pthread_spinlock_t *lock) {
    struct wf_g *g = wf_current();
    if (wf_unlikely(!g || !wf_in_charge(g))) return WF_REAL(pthread_spin_lock)(lock);
    for (unsigned spins = 0; wf_add(lock, -1) != SPIN_FREE;) {
        do {
            if (++spins % SPINS_BEFORE_YIELD)
                wf_pause();
            else
                sched_yield();
        } while (wf_load(lock) < SPIN_FREE);
    }
    return 0;
}
