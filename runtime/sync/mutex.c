#include "runtime/sync/mutex.h"

#define STARVATION_NS WF_MS
#define SPINS 4
#define PAUSES_PER_SPIN 8

static bool spin_for(const struct wf_g *g, uint32_t *word, uint32_t value) {
    for (int spins = 0; spins < SPINS && g && wf_spin_pays(g); spins++) {
        for (int i = 0; i < PAUSES_PER_SPIN; i++) wf_pause();
        uint32_t seen = WF_UNLOCKED;
        if (wf_load(word) == seen && wf_cas(word, &seen, value)) return true;
    }
    return false;
}

enum wf_wake wf_mutex_wait(struct wf_g *g, uint32_t *word, struct wf_deadline deadline) {
    if (spin_for(g, word, WF_LOCKED)) return WF_WOKEN;
    for (int64_t since = 0;;) {
        struct wf_waiter waiter;
        wf_wait_begin_for(&waiter, g, (uintptr_t)word, WF_FOR_MUTEX);
        if (wf_swap(word, WF_CONTENDED) == WF_UNLOCKED) {
            wf_bucket_unlock(waiter.bucket);
            return WF_WOKEN;
        }
        waiter.starving = since && wf_stamp() - since > STARVATION_NS;
        enum wf_wake wake = wf_wait(&waiter, deadline);
        if (wake != WF_WOKEN || waiter.outcome == WF_GRANTED) return wake;
        if (!since) since = g && g->since && !wf_on_own_m(g) ? g->since : wf_stamp();
        /* Others may still wait, and it is now up to this thread to have them woken. */
        if (wf_swap(word, WF_CONTENDED) == WF_UNLOCKED) return WF_WOKEN;
    }
}

void wf_mutex_release(struct wf_m *self, uint32_t *word) {
    struct wf_bucket *bucket = wf_bucket_lock((uintptr_t)word);
    struct wf_waiter *first = wf_first_waiter_locked(bucket, (uintptr_t)word);
    bool grant = first && first->starving;
    if (!grant) wf_store_release(word, WF_UNLOCKED); /* the mutex may be destroyed from here on */
    struct wf_g *g = first ? wf_wake_waiter_locked(first, grant ? WF_GRANTED : WF_SIGNALLED) : NULL;
    wf_bucket_unlock(bucket);
    if (g) wf_ready(self, g);
}
