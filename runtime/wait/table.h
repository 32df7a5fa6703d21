/* The wait table: queues of waiters by address, for futexes, locks and descriptors.
 *
 * A waiter lives on its thread's stack. Wakers touch it only under its bucket's lock, and last of
 * all set its outcome; a waiter that leaves for any other reason takes that lock to unlink itself.
 * It may stay queued while its G runs a signal handler, so that no wake-up is lost meanwhile.
 *
 * The program's memory may fault or block at any access, so it is not touched under a bucket's
 * lock. A thread takes a ticket, looks at the word, and queues only if the ticket is still good. A
 * waker changes the word and then spoils the bucket's tickets, under the lock. So a thread that saw
 * the old word either is queued by then, or finds its ticket spoilt and looks again.
 *
 * A task that is not a G passes NULL for `g`, and sleeps in the kernel. */
#ifndef WF_WAIT_TABLE_H
#define WF_WAIT_TABLE_H

#include "runtime/trace/record.h"
#include "runtime/wait/claim.h"

#include <linux/futex.h>

#define WF_BUCKET_BITS 16
#define WF_ANY_BITS (~0U)

enum { WF_WAITING, WF_SIGNALLED, WF_GRANTED /* it has been handed what it waited for */ };

struct wf_waiter {
    uintptr_t key;
    struct wf_waiter *next, *previous; /* a ring of those with this key */
    struct wf_waiter *next_key;        /* in the first of a ring: the bucket's next ring */
    struct wf_bucket *bucket;          /* atomic: a requeue changes it */
    struct wf_g *g;
    uint32_t outcome; /* atomic */
    uint32_t bits;    /* which wake-ups apply to it */
    uint8_t priority;
    bool among_many; /* its G waits for several things, in wf_sleep */
    bool starving;
    bool away; /* atomic: its G is in a signal handler, which may take any time */
    union {
        int tid;        /* for a priority-inheriting futex */
        unsigned place; /* for a barrier: how many had arrived with it */
    };
    int64_t woken_at; /* for a mutex: the stamp of the release that woke it */
};

struct wf_bucket {
    struct wf_lock lock;
    uint32_t ticket;         /* written under lock */
    struct wf_waiter *rings; /* guarded by lock; may be compared with NULL as a hint */
    uint32_t heat;           /* atomic: see policy/heat.h */
};

extern WF_NEAR struct wf_bucket *wf_buckets;

/* False if there is no memory. */
bool wf_wait_init(void);

static inline struct wf_bucket *wf_bucket_of(uintptr_t key) {
    return &wf_buckets[wf_hash(key, WF_BUCKET_BITS)];
}

/* False only if nobody who queued before the caller's last acquire still waits for `key`. */
static inline bool wf_may_have_waiters(uintptr_t key) {
    return wf_load(&wf_bucket_of(key)->rings);
}

static inline struct wf_bucket *wf_bucket_lock(uintptr_t key) {
    struct wf_bucket *bucket = wf_bucket_of(key);
    wf_lock(&bucket->lock, WF_RANK_BUCKET);
    return bucket;
}

static inline void wf_bucket_unlock(struct wf_bucket *bucket) {
    wf_unlock(&bucket->lock, WF_RANK_BUCKET);
}

static inline struct wf_waiter **wf_ring_locked(struct wf_bucket *bucket, uintptr_t key) {
    struct wf_waiter **ring = &bucket->rings;
    while (*ring && (*ring)->key != key) ring = &(*ring)->next_key;
    return ring;
}

static inline struct wf_waiter *wf_first_waiter_locked(struct wf_bucket *bucket, uintptr_t key) {
    return *wf_ring_locked(bucket, key);
}

/* ---- Queueing. park/wait.h has the steps that sleep. ---- */

/* Prepares the waiter and locks its bucket. `kind` is what the tools call the wait. */
static inline void wf_wait_begin_for(struct wf_waiter *waiter, struct wf_g *g, uintptr_t key,
                                     enum wf_wait_kind kind) {
    waiter->key = key;
    waiter->bucket = wf_bucket_of(key);
    waiter->g = g;
    waiter->outcome = WF_WAITING;
    waiter->bits = WF_ANY_BITS;
    waiter->priority = g ? wf_load(&g->priority) : 0;
    waiter->among_many = waiter->starving = waiter->away = false;
    if (g) wf_store(&g->wait_lock, &waiter->bucket->lock); /* as wf_park_lock */
    if (g) wf_label_wait(g, key, kind);
    wf_lock(&waiter->bucket->lock, WF_RANK_BUCKET);
}

static inline void wf_wait_begin(struct wf_waiter *waiter, struct wf_g *g, uintptr_t key) {
    wf_wait_begin_for(waiter, g, key, WF_FOR_WORD);
}

/* Needs no critical section. */
static inline uint32_t wf_wait_ticket(uintptr_t key) {
    return wf_load_acquire(&wf_bucket_of(key)->ticket); /* pairs with wf_spoil_tickets_locked */
}

static inline void wf_spoil_tickets_locked(struct wf_bucket *bucket) {
    wf_store_release(&bucket->ticket, bucket->ticket + 1);
}

/* As wf_wait_begin_for, but false, with the bucket unlocked, if the ticket has been spoilt. */
static inline bool wf_wait_begin_with(uint32_t ticket, struct wf_waiter *waiter, struct wf_g *g,
                                      uintptr_t key, enum wf_wait_kind kind) {
    wf_wait_begin_for(waiter, g, key, kind);
    if (wf_likely(waiter->bucket->ticket == ticket)) return true;
    wf_bucket_unlock(waiter->bucket);
    return false;
}

/* Behind those of its own real-time priority, or before them if it is starving. */
void wf_wait_enqueue(struct wf_waiter *waiter);

/* Unlocks the bucket. The result is for wf_wait_sleep, which must follow without blocking. */
static inline bool wf_wait_commit(struct wf_waiter *waiter) {
    struct wf_bucket *bucket = waiter->bucket;
    bool committed = waiter->g && wf_park_commit(waiter->g, &bucket->lock);
    wf_bucket_unlock(bucket);
    return committed;
}

/* False if it has been woken after all. */
bool wf_wait_withdraw(struct wf_waiter *waiter);

/* Locks the bucket of a queued waiter, which a requeue may be changing. */
void wf_waiter_relock(struct wf_waiter *waiter);

/* ---- Waking ---- */

/* Unlinks the waiter and sets its outcome. Returns its G if the caller must ready that. */
struct wf_g *wf_wake_waiter_locked(struct wf_waiter *waiter, uint32_t outcome);

/* Wakes up to `limit` waiters that share one of `bits`, collecting their Gs. Returns how many. */
int wf_wake_locked(struct wf_bucket *bucket, uintptr_t key, int limit, uint32_t bits,
                   uint32_t outcome, struct wf_list *claimed);

/* Natively a thread in a handler has left the kernel's queue, and a wake-up goes to another. */
static inline bool wf_is_away(const struct wf_waiter *waiter) {
    return wf_load(&waiter->away) || (waiter->g && wf_interrupted(waiter->g));
}

/* The two steps of wf_wake_waiter_locked, for a caller that has found the ring already. */
static inline void wf_unlink_locked(struct wf_waiter **ring, struct wf_waiter *waiter) {
    struct wf_waiter *next = waiter->next;
    if (next == waiter) {
        wf_store(ring, waiter->next_key);
        return;
    }
    next->previous = waiter->previous;
    waiter->previous->next = next;
    if (*ring != waiter) return;
    next->next_key = waiter->next_key;
    wf_store(ring, next);
}

static inline struct wf_g *wf_notify_locked(struct wf_waiter *waiter, uint32_t outcome) {
    struct wf_g *g = waiter->g;
    struct wf_lock *lock = &waiter->bucket->lock;
    bool among_many = waiter->among_many;
    wf_store_release(&waiter->outcome, outcome); /* pairs with the waiter's loads; it may now go */
    if (wf_unlikely(!g)) {
        wf_sys(futex, &waiter->outcome, FUTEX_WAKE_PRIVATE, 1);
        return NULL;
    }
    return (among_many ? wf_poke(g) : wf_claim(g, lock)) ? g : NULL;
}

/* ---- Requeueing ---- */

void wf_buckets_lock(struct wf_bucket *a, struct wf_bucket *b);
void wf_buckets_unlock(struct wf_bucket *a, struct wf_bucket *b);

/* Both buckets are locked. */
void wf_requeue_locked(struct wf_waiter *waiter, uintptr_t key);

#endif
