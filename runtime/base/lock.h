/* The runtime's locks, and the one-shot note on which kernel tasks sleep.
 *
 * A lock is held for a few instructions, by code that cannot be preempted by weft, and never across
 * a switch or a call that waits. Its holder can still lose its CPU, so a waiter spins briefly and
 * then sleeps on a futex, which leaves the CPU to the holder.
 *
 * Releasing is a plain store and then a look for sleepers, with no fence between: that halves the
 * cost of a hand-off. A sleeper can be missed, but only if the store is still not visible when the
 * kernel compares the word. Its sleep is timed for that reason. */
#ifndef WF_BASE_LOCK_H
#define WF_BASE_LOCK_H

#include "runtime/base/solo.h"

/* A task takes locks in this order. Debug builds check it. */
enum wf_rank {
    WF_RANK_REWRITE,
    WF_RANK_BROADCAST,
    WF_RANK_SIGNAL_ROUTE,
    WF_RANK_DISPOSITIONS,
    WF_RANK_POSIX_TIMERS,
    WF_RANK_G_SIGNALS,
    WF_RANK_DESCRIPTOR,
    WF_RANK_SHARED_MEMORY,
    WF_RANK_SCAVENGER,
    WF_RANK_TIMERS,
    WF_RANK_BUCKET,
    WF_RANK_SECOND_BUCKET, /* requeue takes two, in address order */
    WF_RANK_G,
    WF_RANK_SCHED,
    WF_RANK_GLOBAL_QUEUE,
    WF_RANK_GROW,
    WF_RANK_POOL_SHARD,
    WF_RANK_POOL,
};

/* Ranks whose locks are process-wide. */
#define WF_GLOBAL_RANKS                                                                            \
    ~(1U << WF_RANK_G_SIGNALS | 1U << WF_RANK_DESCRIPTOR | 1U << WF_RANK_TIMERS |                  \
      1U << WF_RANK_BUCKET | 1U << WF_RANK_SECOND_BUCKET | 1U << WF_RANK_G |                       \
      1U << WF_RANK_POOL_SHARD)

/* One futex word. Both fields are atomic. */
struct wf_lock {
    _Alignas(uint32_t) uint16_t held;
    uint16_t sleepers; /* some task may be asleep on it */
};

extern uint64_t wf_global_lock_count; /* atomic */

extern uint32_t wf_lock_sleepers; /* atomic */

void wf_lock_slow(struct wf_lock *lock);
void wf_unlock_slow(struct wf_lock *lock);

#ifdef WF_DEBUG
void wf_rank_acquire(enum wf_rank rank);
void wf_rank_release(enum wf_rank rank);
void wf_assert_no_locks(void);
#else
#define wf_rank_acquire(rank) ((void)(rank))
#define wf_rank_release(rank) ((void)(rank))
#define wf_assert_no_locks() ((void)0)
#endif

/* Also a full fence, as far as any other task at work can tell. */
static inline void wf_lock(struct wf_lock *lock, enum wf_rank rank) {
    wf_rank_acquire(rank);
    bool global = WF_GLOBAL_RANKS >> rank & 1;
    if (wf_unlikely(global ? wf_swap(&lock->held, 1)
                           : !wf_solo_cas(&lock->held, &(uint16_t){0}, 1)))
        wf_lock_slow(lock);
    if (global) wf_add(&wf_global_lock_count, 1);
}

/* This reads the lock after releasing it, so no lock lies in memory that can be unmapped. */
static inline void wf_unlock(struct wf_lock *lock, enum wf_rank rank) {
    wf_store_release(&lock->held, 0); /* pairs with the exchange in wf_lock */
    wf_compiler_fence();
    if (wf_unlikely(wf_load(&lock->sleepers))) wf_unlock_slow(lock);
    wf_rank_release(rank);
}

/* One step of waiting for another task that needs only CPU time. Start with *round at 0. */
void wf_backoff(unsigned *round);

/* One task sleeps on a note and any task posts it. A post is remembered until a sleep uses it. */
struct wf_note {
    uint32_t state;
};

void wf_note_post(struct wf_note *note);

/* Returns true once posted, or false at `deadline` on the monotonic clock. */
bool wf_note_sleep(struct wf_note *note, int64_t deadline);

#endif
