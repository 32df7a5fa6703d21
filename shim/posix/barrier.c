/* Private barriers. Each waiter notes how many have arrived with it, so all the state is in the
 * wait table. The object is never written, and may be destroyed as soon as its last thread arrives.
 */
#include "runtime/policy/ready.h"
#include "shim/posix/interpose.h"

WF_HOOK(pthread_barrier_wait, "GLIBC_2.34");

/* Keeps off a late wake-up for a mutex or a futex that had the same address. */
#define KEY_FLAG 3

struct barrier {
    unsigned arrived, round_start, count;
    int shared;
    unsigned left;
};
_Static_assert(sizeof(struct barrier) <= sizeof(pthread_barrier_t), "glibc's ABI");

int wf_pthread_barrier_wait(pthread_barrier_t *given) {
    const struct barrier *barrier = (struct barrier *)given;
    struct wf_g *g = wf_current();
    if (wf_unlikely(!wf_in_charge(g) || barrier->shared))
        return WF_REAL(pthread_barrier_wait)(given);
    unsigned count = barrier->count;

    struct wf_waiter waiter;
    wf_begin(g);
    wf_wait_begin_for(&waiter, g, (uintptr_t)barrier | KEY_FLAG, WF_FOR_BARRIER);
    const struct wf_waiter *first = wf_first_waiter_locked(waiter.bucket, waiter.key);
    waiter.place = first ? first->previous->place + 1 : 1;
    waiter.priority = 0; /* so that it goes last */
    if (waiter.place < count) {
        wf_wait_enqueue(&waiter);
        if (wf_unlikely(wf_wait_sleep(&waiter, wf_wait_commit(&waiter), WF_NO_DEADLINE) !=
                        WF_WOKEN))
            wf_wait_past_signals(&waiter, WF_NO_DEADLINE, false, wf_wait_abandon);
        wf_end(waiter.g);
        return 0;
    }
    struct wf_list claimed = {0};
    wf_wake_locked(waiter.bucket, waiter.key, INT32_MAX, WF_ANY_BITS, WF_SIGNALLED, &claimed);
    wf_bucket_unlock(waiter.bucket);
    wf_ready_all(wf_m_of(g), &claimed);
    wf_end(g);
    return PTHREAD_BARRIER_SERIAL_THREAD;
}
