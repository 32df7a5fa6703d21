/* A mutex in one word, with glibc's values, so that glibc's own code can share it: 0 is free,
 * 1 is locked, and anything more is locked and perhaps waited for.
 *
 * Unlocking frees the word and wakes a waiter, who may lose it to a newcomer; that barging keeps
 * the lock with threads that are running. A waiter that has lost for a millisecond is starving:
 * it goes to the front, and the next unlock hands it the lock without ever freeing the word.
 *
 * The word is the program's, and may fault. So the functions that take `word` need no critical
 * section, and those that need one take only its address, as `key`. */
#ifndef WF_SYNC_MUTEX_H
#define WF_SYNC_MUTEX_H

#include "runtime/park/wait.h"

enum { WF_UNLOCKED, WF_LOCKED, WF_CONTENDED, WF_STARVED };

static inline bool wf_mutex_try(uint32_t *word) {
    return wf_solo_cas(word, &(uint32_t){WF_UNLOCKED}, WF_LOCKED);
}

/* A thread that has failed to take a mutex. It calls wf_mutex_stand_back, and then wf_mutex_claim
 * and wf_mutex_wait in turn until it has the lock. Start it as all zeroes. */
struct wf_contender {
    uint32_t ticket;
    bool granted; /* it has been handed the lock */
    bool starving;
    int64_t since; /* the stamp of its first wait */
};

/* Returns whether wf_mutex_try is worth another call. */
bool wf_mutex_stand_back(struct wf_g *g, uintptr_t key);

/* Takes the lock, or else marks it as waited for. */
bool wf_mutex_claim(uint32_t *word, struct wf_contender *contender);

enum wf_wake wf_mutex_wait(struct wf_g *g, uintptr_t key, struct wf_contender *contender,
                           struct wf_deadline deadline);

/* False if there may be waiters, and the mutex is still locked. Then, if wf_mutex_is_starved, try
 * wf_mutex_hand_over; and unless that works, call wf_mutex_open and wf_mutex_wake. */
static inline bool wf_mutex_try_release(uint32_t *word) {
    return wf_solo_cas(word, &(uint32_t){WF_LOCKED}, WF_UNLOCKED);
}

static inline bool wf_mutex_is_starved(const uint32_t *word) {
    return wf_unlikely(wf_load(word) == WF_STARVED);
}

bool wf_mutex_hand_over(struct wf_m *self, uintptr_t key);

/* The mutex may be destroyed from here on. */
static inline void wf_mutex_open(uint32_t *word) {
    wf_store_release(word, WF_UNLOCKED);
}

void wf_mutex_wake(struct wf_m *self, uintptr_t key);

/* All of that, for a caller that is in a critical section and has just written beside the word. */
static inline void wf_mutex_release(struct wf_m *self, uint32_t *word) {
    if (wf_mutex_try_release(word)) return;
    if (wf_mutex_is_starved(word) && wf_mutex_hand_over(self, (uintptr_t)word)) return;
    wf_mutex_open(word);
    wf_mutex_wake(self, (uintptr_t)word);
}

#endif
