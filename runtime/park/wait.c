#include "runtime/park/wait.h"

#include "runtime/park/deputy.h"
#include "runtime/policy/ready.h"

#include <linux/futex.h>

static enum wf_wake sleep_in_kernel(struct wf_waiter *waiter, struct wf_deadline deadline) {
    struct timespec until = wf_timespec(deadline.at);
    while (!wf_load_acquire(&waiter->outcome)) {
        long result =
            wf_sys(futex, &waiter->outcome,
                   FUTEX_WAIT_BITSET_PRIVATE | (deadline.realtime ? FUTEX_CLOCK_REALTIME : 0),
                   WF_WAITING, deadline.at == WF_NEVER ? NULL : &until, 0, WF_ANY_BITS);
        if (result == -ETIMEDOUT) return WF_TIMED_OUT;
        if (result == -EINTR) return WF_INTERRUPTED;
    }
    return WF_WOKEN;
}

enum wf_wake wf_wait_sleep_slow(struct wf_waiter *waiter, struct wf_deadline deadline) {
    if (!waiter->g) return sleep_in_kernel(waiter, deadline);
    for (;;) {
        wf_waiter_relock(waiter);
        if (waiter->outcome) {
            wf_bucket_unlock(waiter->bucket);
            return WF_WOKEN;
        }
        wf_rekey_wait(waiter->g, waiter->key); /* a signal handler may have waited meanwhile */
        if (!wf_wait_commit(waiter)) return WF_INTERRUPTED;
        bool expired = wf_park(waiter->g, deadline);
        if (wf_load_acquire(&waiter->outcome)) return WF_WOKEN;
        if (expired) return WF_TIMED_OUT;
    }
}

enum wf_wake wf_wait_while(struct wf_g *g, const uint32_t *word, uint32_t expected,
                           struct wf_deadline deadline) {
    struct wf_waiter waiter;
    uint32_t ticket = wf_wait_ticket((uintptr_t)word);
    bool waits = wf_load(word) == expected &&
                 wf_wait_begin_with(ticket, &waiter, g, (uintptr_t)word, WF_FOR_SEMAPHORE);
    return waits ? wf_wait(&waiter, deadline) : WF_WOKEN;
}

int wf_wake(struct wf_m *self, uintptr_t key, int limit, uint32_t bits) {
    if (wf_is_lowly(self)) return wf_via_deputy(wf_wake, key, limit, bits);
    struct wf_list claimed = {0};
    struct wf_bucket *bucket = wf_bucket_lock(key);
    int woken = wf_wake_locked(bucket, key, limit, bits, WF_SIGNALLED, &claimed);
    wf_bucket_unlock(bucket);
    wf_ready_all(self, &claimed);
    return woken;
}

static WF_NOINLINE struct wf_waiter *first_present(struct wf_waiter *first) {
    struct wf_waiter *waiter = first->next;
    while (waiter != first && wf_is_away(waiter)) waiter = waiter->next;
    return waiter;
}

static int wake_one(struct wf_m *self, uintptr_t key, int limit, uint32_t detail) {
    (void)limit, (void)detail;
    return wf_wake_one(self, key);
}

bool wf_wake_one(struct wf_m *self, uintptr_t key) {
    if (wf_is_lowly(self)) return wf_via_deputy(wake_one, key, 1, 0);
    struct wf_bucket *bucket = wf_bucket_lock(key);
    struct wf_waiter **ring = wf_ring_locked(bucket, key), *waiter = *ring;
    struct wf_g *g = NULL;
    wf_spoil_tickets_locked(bucket);
    if (waiter) {
        if (wf_unlikely(wf_is_away(waiter))) waiter = first_present(waiter);
        wf_unlink_locked(ring, waiter);
        g = wf_notify_locked(waiter, WF_SIGNALLED);
    }
    wf_bucket_unlock(bucket);
    if (g) wf_ready(self, g);
    return waiter;
}
