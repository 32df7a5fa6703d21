#include "runtime/sched/wait.h"

#include "runtime/mem/pages.h"
#include "runtime/sched/deputy.h"

#include <linux/futex.h>

WF_STATE struct wf_bucket *wf_buckets;

bool wf_wait_init(void) {
    return wf_pages_ensure((void **)&wf_buckets, sizeof(struct wf_bucket) << WF_BUCKET_BITS);
}

static bool goes_before(const struct wf_waiter *waiter, const struct wf_waiter *other) {
    return waiter->priority + waiter->starving > other->priority;
}

void wf_wait_enqueue(struct wf_waiter *waiter) {
    struct wf_waiter **ring = wf_ring_locked(waiter->bucket, waiter->key), *first = *ring;
    if (!first) {
        waiter->next = waiter->previous = waiter;
        waiter->next_key = NULL;
        wf_store(ring, waiter);
        return;
    }
    struct wf_waiter *successor = first;
    if (wf_unlikely(waiter->priority || waiter->starving)) {
        if (goes_before(waiter, first)) {
            waiter->next_key = first->next_key;
            wf_store(ring, waiter);
        } else {
            do successor = successor->next;
            while (successor != first && !goes_before(waiter, successor));
        }
    }
    waiter->next = successor;
    waiter->previous = successor->previous;
    waiter->previous->next = successor->previous = waiter;
}

static inline void unlink_from(struct wf_waiter **ring, struct wf_waiter *waiter) {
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

static void unlink_waiter(struct wf_waiter *waiter) {
    unlink_from(wf_ring_locked(waiter->bucket, waiter->key), waiter);
}

static void relock(struct wf_waiter *waiter) {
    for (;;) {
        struct wf_bucket *bucket = wf_load(&waiter->bucket);
        if (waiter->g) wf_store(&waiter->g->wait_lock, &bucket->lock);
        wf_lock(&bucket->lock, WF_RANK_BUCKET);
        if (bucket == waiter->bucket) return;
        wf_bucket_unlock(bucket);
    }
}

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
        relock(waiter);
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

bool wf_wait_withdraw(struct wf_waiter *waiter) {
    if (wf_load_acquire(&waiter->outcome)) return false;
    relock(waiter);
    bool queued = !waiter->outcome;
    if (queued) unlink_waiter(waiter);
    wf_bucket_unlock(waiter->bucket);
    return queued;
}

enum wf_wake wf_wait_while(struct wf_g *g, const uint32_t *word, uint32_t expected,
                           struct wf_deadline deadline) {
    struct wf_waiter waiter;
    uint32_t ticket = wf_wait_ticket((uintptr_t)word);
    bool waits = wf_load(word) == expected &&
                 wf_wait_begin_with(ticket, &waiter, g, (uintptr_t)word, WF_FOR_SEMAPHORE);
    return waits ? wf_wait(&waiter, deadline) : WF_WOKEN;
}

static inline struct wf_g *notify(struct wf_waiter *waiter, uint32_t outcome) {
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

struct wf_g *wf_wake_waiter_locked(struct wf_waiter *waiter, uint32_t outcome) {
    unlink_waiter(waiter);
    return notify(waiter, outcome);
}

int wf_wake_locked(struct wf_bucket *bucket, uintptr_t key, int limit, uint32_t bits,
                   uint32_t outcome, struct wf_list *claimed) {
    struct wf_waiter **ring = wf_ring_locked(bucket, key);
    wf_spoil_tickets_locked(bucket);
    if (!*ring) return 0;
    int woken = 0;
    for (struct wf_waiter *waiter = *ring, *last = waiter->previous, *next; woken < limit;
         waiter = next) {
        next = waiter->next;
        if (waiter->bits & bits) {
            unlink_from(ring, waiter);
            struct wf_g *g = notify(waiter, outcome);
            if (g) wf_list_push(claimed, &g->link);
            woken++;
        }
        if (waiter == last) break;
    }
    return woken;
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

/* Natively a thread in a handler has left the kernel's queue, and a wake-up goes to another. */
static inline bool is_away(const struct wf_waiter *waiter) {
    return wf_load(&waiter->away) || (waiter->g && wf_interrupted(waiter->g));
}

static WF_NOINLINE struct wf_waiter *first_present(struct wf_waiter *first) {
    struct wf_waiter *waiter = first->next;
    while (waiter != first && is_away(waiter)) waiter = waiter->next;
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
        if (wf_unlikely(is_away(waiter))) waiter = first_present(waiter);
        unlink_from(ring, waiter);
        g = notify(waiter, WF_SIGNALLED);
    }
    wf_bucket_unlock(bucket);
    if (g) wf_ready(self, g);
    return waiter;
}

void wf_buckets_lock(struct wf_bucket *a, struct wf_bucket *b) {
    wf_lock(&(a < b ? a : b)->lock, WF_RANK_BUCKET);
    if (a != b) wf_lock(&(a < b ? b : a)->lock, WF_RANK_SECOND_BUCKET);
}

void wf_buckets_unlock(struct wf_bucket *a, struct wf_bucket *b) {
    if (a != b) wf_unlock(&(a < b ? b : a)->lock, WF_RANK_SECOND_BUCKET);
    wf_unlock(&(a < b ? a : b)->lock, WF_RANK_BUCKET);
}

void wf_requeue_locked(struct wf_waiter *waiter, uintptr_t key) {
    struct wf_bucket *to = wf_bucket_of(key);
    struct wf_g *g = waiter->g;
    unlink_waiter(waiter);
    if (g && !waiter->among_many && wf_load(&g->parked_on) == &waiter->bucket->lock) {
        wf_store(&g->parked_on, &to->lock);
        wf_store(&g->wait_lock, &to->lock);
        wf_rekey_wait(g, key);
    }
    waiter->key = key;
    wf_store(&waiter->bucket, to);
    wf_wait_enqueue(waiter);
}
