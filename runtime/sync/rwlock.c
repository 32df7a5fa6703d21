#include "runtime/sync/rwlock.h"

#include "runtime/policy/heat.h"

enum { READING = 1, WRITING = 2 };

bool wf_rwlock_take_or_begin(struct wf_g *g, uint32_t *word, bool write, struct wf_waiter *waiter) {
    wf_stand_back(g, wf_bucket_of((uintptr_t)word), word);
    wf_wait_begin_for(waiter, g, (uintptr_t)word, WF_FOR_RWLOCK);
    waiter->bits = write ? WRITING : READING;
    while (!wf_rwlock_try(word, write)) {
        uint32_t seen = wf_load(word);
        bool closed = write ? seen : seen & (WF_RW_WRITER | WF_RW_WAITERS);
        if (closed && wf_cas(word, &seen, seen | WF_RW_WAITERS)) return false;
    }
    wf_bucket_unlock(waiter->bucket);
    return true;
}

/* The caller is the only holder, and the flag keeps newcomers out, so nobody else writes the word.
 * It is written before anyone is woken, who may at once release the lock or destroy it. */
void wf_rwlock_hand_over(struct wf_m *self, uint32_t *word, bool write) {
    uintptr_t key = (uintptr_t)word;
    struct wf_bucket *bucket = wf_bucket_lock(key);
    uint32_t readers = 0, writers = 0;
    const struct wf_waiter *first = wf_first_waiter_locked(bucket, key);
    for (const struct wf_waiter *at = first; at; at = at->next == first ? NULL : at->next)
        at->bits == READING ? readers++ : writers++;

    bool to_writer = writers && !(write && readers);
    bool some_left = to_writer ? readers + writers > 1 : writers;
    wf_store_release(word, (to_writer ? WF_RW_WRITER : readers * WF_RW_READER) |
                               (some_left ? WF_RW_WAITERS : 0));
    struct wf_list claimed = {0};
    wf_wake_locked(bucket, key, to_writer ? 1 : INT32_MAX, to_writer ? WRITING : READING,
                   WF_GRANTED, &claimed);
    wf_bucket_unlock(bucket);
    wf_heat_resumed(bucket);
    wf_ready_from(self, bucket, &claimed);
}
