/* A mutex in one word, with glibc's values, so that glibc's own code can share it: 0 is free,
 * 1 is locked, and 2 is locked and perhaps waited for.
 *
 * Unlocking frees the word and wakes a waiter, who may lose it to a newcomer; that barging keeps
 * the lock with threads that are running. A waiter that has lost for a millisecond is starving:
 * it goes to the front, and the next unlock hands it the lock without ever freeing the word. */
#ifndef WF_SYNC_MUTEX_H
#define WF_SYNC_MUTEX_H

#include "runtime/sched/wait.h"

enum { WF_UNLOCKED, WF_LOCKED, WF_CONTENDED };

/* These two, like the rest, belong inside a critical section. */
static inline bool wf_mutex_try(uint32_t *word) {
    uint32_t seen = WF_UNLOCKED;
    return wf_solo_cas(word, &seen, WF_LOCKED);
}

/* False if there may be waiters: the mutex is still locked, and wf_mutex_release must follow. */
static inline bool wf_mutex_try_release(uint32_t *word) {
    uint32_t seen = WF_LOCKED;
    return wf_solo_cas(word, &seen, WF_UNLOCKED);
}

/* WF_WOKEN means that the caller has the lock. */
enum wf_wake wf_mutex_wait(struct wf_g *g, uint32_t *word, struct wf_deadline deadline);

void wf_mutex_release(struct wf_m *self, uint32_t *word);

#endif
