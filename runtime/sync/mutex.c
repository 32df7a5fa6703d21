#include "runtime/sync/mutex.h"

#include "runtime/sync/heat.h"

#define STARVATION_NS WF_MS
#define CONVOY_DELAY_NS (100 * WF_US)
#define CONVOY_BATCH 8

/* Each waiter is woken by the one before it. If that one had to wait long for a CPU, those behind
 * it are held up by the run queue and not by the mutex, and would be for a lap each. */
static void break_up_convoy(struct wf_g *g, const struct wf_waiter *waiter, int64_t since) {
    int64_t now = g->m->run_start;
    if (wf_unlikely(now - since > STARVATION_NS) && now - waiter->woken_at > CONVOY_DELAY_NS)
        wf_wake(g->m, waiter->key, CONVOY_BATCH, WF_ANY_BITS);
}

enum wf_wake wf_mutex_wait(struct wf_g *g, uint32_t *word, struct wf_deadline deadline) {
    struct wf_bucket *bucket = wf_bucket_of((uintptr_t)word);
    if (wf_stand_back(g, bucket, word) && !wf_is_hot(bucket) && wf_mutex_try(word)) {
        wf_heat_resumed(bucket);
        return WF_WOKEN;
    }
    for (int64_t since = 0;;) {
        struct wf_waiter waiter;
        wf_wait_begin_for(&waiter, g, (uintptr_t)word, WF_FOR_MUTEX);
        if (wf_swap(word, WF_CONTENDED) == WF_UNLOCKED) {
            wf_bucket_unlock(waiter.bucket);
            wf_heat_resumed(bucket);
            return WF_WOKEN;
        }
        waiter.woken_at = WF_NEVER;
        waiter.starving = since && wf_stamp() - since > STARVATION_NS;
        enum wf_wake wake = wf_wait(&waiter, deadline);
        wf_heat_resumed(bucket);
        if (wake != WF_WOKEN || waiter.outcome == WF_GRANTED) return wake;
        if (!since) since = g && g->since && !wf_on_own_m(g) ? g->since : wf_stamp();
        /* Others may still wait, and it is now up to this thread to have them woken. */
        if (wf_swap(word, WF_CONTENDED) != WF_UNLOCKED) continue;
        if (g) break_up_convoy(g, &waiter, since);
        return WF_WOKEN;
    }
}

void wf_mutex_release(struct wf_m *self, uint32_t *word) {
    struct wf_bucket *bucket = wf_bucket_lock((uintptr_t)word);
    struct wf_waiter *first = wf_first_waiter_locked(bucket, (uintptr_t)word);
    bool grant = first && first->starving;
    if (first) first->woken_at = wf_stamp();
    if (!grant) wf_store_release(word, WF_UNLOCKED); /* the mutex may be destroyed from here on */
    struct wf_g *g = first ? wf_wake_waiter_locked(first, grant ? WF_GRANTED : WF_SIGNALLED) : NULL;
    wf_bucket_unlock(bucket);
    struct wf_list claimed = {0};
    if (g) wf_list_push(&claimed, &g->link);
    wf_ready_from(self, bucket, &claimed);
}
