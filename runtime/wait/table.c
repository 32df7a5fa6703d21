#include "runtime/wait/table.h"

#include "runtime/mem/pages.h"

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

static void unlink_waiter(struct wf_waiter *waiter) {
    wf_unlink_locked(wf_ring_locked(waiter->bucket, waiter->key), waiter);
}

void wf_waiter_relock(struct wf_waiter *waiter) {
    for (;;) {
        struct wf_bucket *bucket = wf_load(&waiter->bucket);
        if (waiter->g) wf_store(&waiter->g->wait_lock, &bucket->lock);
        wf_lock(&bucket->lock, WF_RANK_BUCKET);
        if (bucket == waiter->bucket) return;
        wf_bucket_unlock(bucket);
    }
}

bool wf_wait_withdraw(struct wf_waiter *waiter) {
    if (wf_load_acquire(&waiter->outcome)) return false;
    wf_waiter_relock(waiter);
    bool queued = !waiter->outcome;
    if (queued) unlink_waiter(waiter);
    wf_bucket_unlock(waiter->bucket);
    return queued;
}

struct wf_g *wf_wake_waiter_locked(struct wf_waiter *waiter, uint32_t outcome) {
    unlink_waiter(waiter);
    return wf_notify_locked(waiter, outcome);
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
            wf_unlink_locked(ring, waiter);
            struct wf_g *g = wf_notify_locked(waiter, outcome);
            if (g) wf_list_push(claimed, &g->link);
            woken++;
        }
        if (waiter == last) break;
    }
    return woken;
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
