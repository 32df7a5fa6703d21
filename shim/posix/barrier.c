/* Private barriers. The count is kept under the bucket's lock, and each round ends with the fields
 * as glibc initialises them. Woken threads never look at the barrier again. */
#include "shim/posix/interpose.h"

WF_INTERPOSE_MOVED(pthread_barrier_wait, "GLIBC_2.2.5");

struct barrier {
    unsigned arrived, round_start, count;
    int shared;
    unsigned left;
};
_Static_assert(sizeof(struct barrier) <= sizeof(pthread_barrier_t), "glibc's ABI");

int wf_pthread_barrier_wait(pthread_barrier_t *given) {
    struct barrier *barrier = (struct barrier *)given;
    struct wf_g *g = wf_current();
    if (wf_unlikely(!wf_in_charge(g) || barrier->shared))
        return WF_REAL(pthread_barrier_wait)(given);
    struct wf_waiter waiter;
    wf_begin(g);
    wf_wait_begin_for(&waiter, g, (uintptr_t)barrier, WF_FOR_BARRIER);
    if (++barrier->arrived - barrier->round_start < barrier->count) {
        wf_wait_enqueue(&waiter);
        if (wf_unlikely(wf_wait_sleep(&waiter, wf_wait_commit(&waiter), WF_NO_DEADLINE) !=
                        WF_WOKEN))
            wf_wait_past_signals(&waiter, WF_NO_DEADLINE, false, wf_wait_abandon);
        wf_end(waiter.g);
        return 0;
    }
    barrier->arrived = barrier->round_start = barrier->left = 0;
    struct wf_list claimed = {0};
    wf_wake_locked(waiter.bucket, waiter.key, INT32_MAX, WF_ANY_BITS, WF_SIGNALLED, &claimed);
    wf_bucket_unlock(waiter.bucket);
    wf_ready_all(wf_m_of(g), &claimed);
    wf_end(g);
    return PTHREAD_BARRIER_SERIAL_THREAD;
}
