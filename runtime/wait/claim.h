/* Who may wake a parked G.
 *
 * A G parks under a lock, and whoever wakes it claims it under the same lock, so exactly one
 * waker wins without an atomic of its own:
 *
 *   G:      wf_park_lock, check the condition, wf_park_commit, unlock, wf_park
 *   waker:  lock, change the condition, wf_claim, unlock, wf_ready
 *
 * The waker may queue the G before it has left its M. Whoever takes it from the queue waits for
 * on_cpu to clear, which releases the saved registers.
 *
 * Timers and interruptions find the lock through g->wait_lock. The G stores that before it takes
 * the lock, and reads its attention word after; an interrupter sets the word and then reads
 * wait_lock. Both have a full fence between, so one of them sees the other. Any park may end for
 * no reason. */
#ifndef WF_WAIT_CLAIM_H
#define WF_WAIT_CLAIM_H

#include "runtime/core/current.h"

static inline void wf_park_lock(struct wf_g *g, struct wf_lock *lock, enum wf_rank rank) {
    wf_store(&g->wait_lock, lock);
    wf_lock(lock, rank);
}

/* False if the G has been interrupted, and must not call wf_park. */
static inline bool wf_park_commit(struct wf_g *g, struct wf_lock *lock) {
    if (wf_unlikely(wf_interrupted(g))) return false;
    wf_store(&g->parked_on, lock);
    return true;
}

/* `g` is the G to wake. True if the caller now owns it. */
static inline bool wf_claim(struct wf_g *g, const struct wf_lock *lock) {
    if (wf_load(&g->parked_on) != lock) return false;
    wf_store(&g->parked_on, NULL);
    return true;
}

/* Claims any G, under whichever lock it is parked. True if the caller now owns it. */
bool wf_unpark(struct wf_g *g);

/* `g` is the G to wake. True if the caller now owns it. */
bool wf_poke(struct wf_g *g);

enum wf_wake { WF_WOKEN, WF_TIMED_OUT, WF_INTERRUPTED };

#endif
