/* Yielding, and spin locks, whose holder may be waiting for this very P. */
#include "shim/posix/interpose.h"

WF_INTERPOSE(sched_yield, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_spin_lock, "GLIBC_2.2.5");

/* glibc's value on x86-64. Any lower one means locked. */
#define SPIN_FREE 1
#define SPINS_BEFORE_YIELD 64

int wf_sched_yield(void) {
    struct wf_g *g = wf_current();
    if (wf_unlikely(!g)) return WF_REAL(sched_yield)();
    wf_begin(g);
    wf_yield(g);
    wf_end(g);
    return 0;
}

int wf_pthread_spin_lock(pthread_spinlock_t *lock) {
    struct wf_g *g = wf_current();
    if (wf_unlikely(!g || !wf_in_charge(g))) return WF_REAL(pthread_spin_lock)(lock);
    for (unsigned spins = 0; wf_add(lock, -1) != SPIN_FREE;) {
        do {
            if (++spins % SPINS_BEFORE_YIELD)
                wf_pause();
            else
                wf_sched_yield();
        } while (wf_load(lock) < SPIN_FREE);
    }
    return 0;
}
