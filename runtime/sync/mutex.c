#include "runtime/sync/mutex.h"

#include "runtime/park/deputy.h"
#include "runtime/policy/heat.h"

#define STARVATION_NS WF_MS
#define CONVOY_DELAY_NS (100 * WF_US)
#define CONVOY_BATCH 8

/* Each waiter is woken by the one before it. If that one had to wait long for a CPU, those behind
 * it are held up by the run queue and not by the mutex, and would be for a lap each. */
static void break_up_convoy(struct wf_g *g, const struct wf_waiter *waiter, int64_t now) {
    uint32_t word;
    if (now - waiter->woken_at > CONVOY_DELAY_NS && wf_user_load32((void *)waiter->key, &word) &&
        word == WF_UNLOCKED)
        wf_wake(g->m, waiter->key, CONVOY_BATCH, WF_ANY_BITS);
}

bool wf_mutex_stand_back(struct wf_g *g, uintptr_t key) {
    struct wf_bucket *bucket = wf_bucket_of(key);
    if (!wf_stand_back(g, bucket, (const uint32_t *)key)) return false;
    wf_heat_resumed(bucket);
    return !wf_is_hot(bucket);
}

/* Others may still wait, and it is up to whoever takes the lock here to have them woken. */
bool wf_mutex_claim(uint32_t *word, struct wf_contender *contender) {
    if (contender->granted) return true;
    contender->ticket = wf_wait_ticket((uintptr_t)word);
    for (uint32_t seen = wf_load_acquire(word);;) {
        uint32_t mark = seen && contender->starving ? WF_STARVED : WF_CONTENDED;
        if (seen >= mark) return false;
        if (wf_solo_cas(word, &seen, mark)) return seen == WF_UNLOCKED;
    }
}

enum wf_wake wf_mutex_wait(struct wf_g *g, uintptr_t key, struct wf_contender *contender,
                           struct wf_deadline deadline) {
    struct wf_waiter waiter;
    if (!wf_wait_begin_with(contender->ticket, &waiter, g, key, WF_FOR_MUTEX)) return WF_WOKEN;
    waiter.woken_at = WF_NEVER;
    waiter.starving = contender->starving;
    enum wf_wake wake = wf_wait(&waiter, deadline);
    wf_heat_resumed(waiter.bucket);
    contender->granted = waiter.outcome == WF_GRANTED;
    if (wake != WF_WOKEN || contender->granted) return wake;
    int64_t now = wf_stamp();
    if (!contender->since) contender->since = g && g->since && !wf_on_own_m(g) ? g->since : now;
    contender->starving = now - contender->since > STARVATION_NS;
    if (g && contender->starving) break_up_convoy(g, &waiter, now);
    return WF_WOKEN;
}

/* Returns whether there was a waiter that `outcome` applies to. */
static int wake_first(struct wf_m *self, uintptr_t key, int one, uint32_t outcome) {
    if (wf_is_lowly(self)) return wf_via_deputy(wake_first, key, one, outcome);
    struct wf_bucket *bucket = wf_bucket_lock(key);
    struct wf_waiter *first = wf_first_waiter_locked(bucket, key);
    bool applies = first && (outcome != WF_GRANTED || first->starving);
    wf_spoil_tickets_locked(bucket);
    if (applies) first->woken_at = wf_stamp();
    struct wf_g *g = applies ? wf_wake_waiter_locked(first, outcome) : NULL;
    wf_bucket_unlock(bucket);
    struct wf_list claimed = {0};
    if (g) wf_list_push(&claimed, &g->link);
    wf_ready_from(self, bucket, &claimed);
    return applies;
}

bool wf_mutex_hand_over(struct wf_m *self, uintptr_t key) {
    return wake_first(self, key, 1, WF_GRANTED);
}

void wf_mutex_wake(struct wf_m *self, uintptr_t key) {
    wake_first(self, key, 1, WF_SIGNALLED);
}
