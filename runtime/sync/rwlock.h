/* A reader-writer lock in one word. The held states have glibc's values, so that a lock taken
 * before weft woke can be released after, and one taken before a fork in the child.
 *
 * As with the mutex, waiters are woken to try again and may lose to newcomers. Only a lock that
 * prefers writers keeps new readers out while a writer waits. */
#ifndef WF_SYNC_RWLOCK_H
#define WF_SYNC_RWLOCK_H

#include "runtime/sched/wait.h"

enum {
    WF_RW_WRITE_PHASE = 1, /* glibc may leave this set in a free lock; it means nothing here */
    WF_RW_WRITER = 2,
    WF_RW_WAITERS = 4, /* set and cleared under the bucket's lock */
    WF_RW_READER = 8,
};
#define WF_RW_FULL (1U << 31) /* it has as many readers as it can count */

/* False if it is held against readers, or has as many as it can count. */
static inline bool wf_rwlock_try_read(uint32_t *word, bool prefer_writers) {
    uint32_t blocked = WF_RW_WRITER | (prefer_writers ? WF_RW_WAITERS : 0) | WF_RW_FULL;
    for (uint32_t seen = wf_load(word); wf_likely(!(seen & blocked));)
        if (wf_solo_cas(word, &seen, (seen & ~WF_RW_WRITE_PHASE) + WF_RW_READER)) return true;
    return false;
}

static inline bool wf_rwlock_try_write(uint32_t *word) {
    for (uint32_t seen = wf_load(word); seen < WF_RW_READER && !(seen & WF_RW_WRITER);)
        if (wf_solo_cas(word, &seen, seen | WF_RW_WRITER | WF_RW_WRITE_PHASE)) return true;
    return false;
}

/* The word without one hold on it. */
static inline uint32_t wf_rwlock_released(uint32_t value) {
    return value & WF_RW_WRITER ? value & ~(WF_RW_WRITER | WF_RW_WRITE_PHASE)
                                : value - WF_RW_READER;
}

/* False if waiters must be woken: the lock is still held, and wf_rwlock_release must follow. */
static inline bool wf_rwlock_try_release(uint32_t *word) {
    for (uint32_t seen = wf_load(word); wf_likely(wf_rwlock_released(seen) != WF_RW_WAITERS);)
        if (wf_solo_cas(word, &seen, wf_rwlock_released(seen))) return true;
    return false;
}

/* WF_WOKEN means that the caller has the lock. */
enum wf_wake wf_rwlock_wait(struct wf_g *g, uint32_t *word, bool write, bool prefer_writers,
                            struct wf_deadline deadline);

/* `writers_first` says whom to wake when both kinds wait. */
void wf_rwlock_release(struct wf_m *self, uint32_t *word, bool writers_first);

#endif
