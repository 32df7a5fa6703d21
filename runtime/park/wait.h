/* Sleeping in the wait table, and waking those that do.
 *
 * To wait: wf_wait_begin, check the condition, wf_wait_enqueue, wf_wait_commit, wf_wait_sleep, and
 * unless that says WF_WOKEN, wf_wait_withdraw. wf_wait does the last four. A waiter is woken once
 * its outcome is set, whatever else ended its park, so a wake-up that meets a timeout is not lost.
 */
#ifndef WF_PARK_WAIT_H
#define WF_PARK_WAIT_H

#include "runtime/park/park.h"
#include "runtime/wait/table.h"

enum wf_wake wf_wait_sleep_slow(struct wf_waiter *waiter, struct wf_deadline deadline);

/* Leaves the waiter queued unless it returns WF_WOKEN. It may be called again, uncommitted. */
static inline enum wf_wake wf_wait_sleep(struct wf_waiter *waiter, bool committed,
                                         struct wf_deadline deadline) {
    bool expired = committed && wf_park(waiter->g, deadline);
    if (wf_likely(wf_load_acquire(&waiter->outcome))) return WF_WOKEN;
    return expired ? WF_TIMED_OUT : wf_wait_sleep_slow(waiter, deadline);
}

static inline enum wf_wake wf_wait(struct wf_waiter *waiter, struct wf_deadline deadline) {
    wf_wait_enqueue(waiter);
    enum wf_wake wake = wf_wait_sleep(waiter, wf_wait_commit(waiter), deadline);
    return wake == WF_WOKEN || !wf_wait_withdraw(waiter) ? WF_WOKEN : wake;
}

/* Waits at a word of weft's own, unless it no longer holds `expected`. It may end for no reason. */
enum wf_wake wf_wait_while(struct wf_g *g, const uint32_t *word, uint32_t expected,
                           struct wf_deadline deadline);

/* Locks, wakes, unlocks and readies. */
int wf_wake(struct wf_m *self, uintptr_t key, int limit, uint32_t bits);
/* Likewise for the first waiter that is not away, or else the first. False if there is none. */
bool wf_wake_one(struct wf_m *self, uintptr_t key);

#endif
