/* The reader-writer lock of weft.h, in one word. (pthread's is glibc's own.)
 *
 * As in Go, the two kinds take turns. A waiting writer keeps new readers out. A writer that unlocks
 * hands the lock to all waiting readers, or else to the next writer, and the last reader hands it
 * to a writer. So it is never free while anyone waits, and nobody starves. */
#ifndef WF_SYNC_RWLOCK_H
#define WF_SYNC_RWLOCK_H

#include "runtime/wait/table.h"

enum {
    WF_RW_WRITER = 1,
    WF_RW_WAITERS = 2, /* set and cleared under the bucket's lock */
    WF_RW_READER = 4,
};

/* These two need no critical section. */
static inline bool wf_rwlock_try(uint32_t *word, bool write) {
    uint32_t closed = write ? ~0U : WF_RW_WRITER | WF_RW_WAITERS;
    for (uint32_t seen = wf_load(word); wf_likely(!(seen & closed));)
        if (wf_solo_cas(word, &seen, seen + (write ? WF_RW_WRITER : WF_RW_READER))) return true;
    return false;
}

/* False if it must be handed over: the lock is still held, and wf_rwlock_hand_over must follow. */
static inline bool wf_rwlock_try_release(uint32_t *word, bool write) {
    uint32_t hold = write ? WF_RW_WRITER : WF_RW_READER;
    for (uint32_t seen = wf_load(word); wf_likely(seen - hold != WF_RW_WAITERS);)
        if (wf_solo_cas(word, &seen, seen - hold)) return true;
    return false;
}

/* Takes the lock, or else begins `waiter`, whose wake-up then means that it has the lock. */
bool wf_rwlock_take_or_begin(struct wf_g *g, uint32_t *word, bool write, struct wf_waiter *waiter);

void wf_rwlock_hand_over(struct wf_m *self, uint32_t *word, bool write);

#endif
