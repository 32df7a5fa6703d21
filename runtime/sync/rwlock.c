#include "runtime/sync/rwlock.h"

#include "runtime/sync/heat.h"

enum { READING = 1, WRITING = 2 };

static bool is_queued_locked(struct wf_bucket *bucket, const uint32_t *word, uint32_t kind) {
    struct wf_waiter *first = wf_first_waiter_locked(bucket, (uintptr_t)word), *waiter = first;
    if (!first) return false;
    do
        if (waiter->bits & kind) return true;
    while ((waiter = waiter->next) != first);
    return false;
}

/* Wakes whoever can now go on, releases one hold if `release`, and unlocks the bucket. The word
 * is written once, since the lock may be destroyed as soon as it is free. */
static void settle(struct wf_m *self, struct wf_bucket *bucket, uint32_t *word, bool release,
                   bool writers_first) {
    uintptr_t key = (uintptr_t)word;
    struct wf_list claimed = {0};
    bool writers = is_queued_locked(bucket, word, WRITING);
    bool readers = is_queued_locked(bucket, word, READING);
    uint32_t seen = wf_load(word), value;
    bool wake_readers, wake_writer;
    do {
        value = release ? wf_rwlock_released(seen) : seen;
        bool open = !(value & WF_RW_WRITER), free = open && value < WF_RW_READER;
        wake_readers = open && readers && !(writers_first && writers);
        wake_writer = free && writers && !wake_readers;
        /* Woken readers will each take and release the lock, and the last then wakes a writer. */
        bool more = wake_writer || writers || (readers && !wake_readers);
        value = more ? value | WF_RW_WAITERS : value & ~WF_RW_WAITERS;
    } while (!wf_cas(word, &seen, value));
    if (wake_readers) wf_wake_locked(bucket, key, INT32_MAX, READING, WF_SIGNALLED, &claimed);
    if (wake_writer) wf_wake_locked(bucket, key, 1, WRITING, WF_SIGNALLED, &claimed);
    wf_bucket_unlock(bucket);
    wf_ready_from(self, bucket, &claimed);
}

void wf_rwlock_release(struct wf_m *self, uint32_t *word, bool writers_first) {
    settle(self, wf_bucket_lock((uintptr_t)word), word, true, writers_first);
}

/* Takes the lock, or else marks it as waited for. */
static bool take_or_mark(uint32_t *word, bool write, bool prefer_writers) {
    for (;;) {
        uint32_t seen = wf_load(word);
        if (write ? wf_rwlock_try_write(word) : wf_rwlock_try_read(word, prefer_writers))
            return true;
        bool held = seen & WF_RW_WRITER || (write && seen >= WF_RW_READER) ||
                    (!write && prefer_writers && seen & WF_RW_WAITERS);
        if (held && wf_cas(word, &seen, seen | WF_RW_WAITERS)) return false;
    }
}

enum wf_wake wf_rwlock_wait(struct wf_g *g, uint32_t *word, bool write, bool prefer_writers,
                            struct wf_deadline deadline) {
    wf_stand_back(g, wf_bucket_of((uintptr_t)word), word);
    for (bool woken = false;; woken = true) {
        struct wf_waiter waiter;
        wf_wait_begin_for(&waiter, g, (uintptr_t)word, WF_FOR_RWLOCK);
        waiter.bits = write ? WRITING : READING;
        if (take_or_mark(word, write, prefer_writers && !woken)) {
            wf_bucket_unlock(waiter.bucket);
            wf_heat_resumed(waiter.bucket);
            return WF_WOKEN;
        }
        enum wf_wake wake = wf_wait(&waiter, deadline);
        wf_heat_resumed(waiter.bucket);
        if (wake == WF_WOKEN) continue;
        /* A writer that gives up may have been all that kept readers out. */
        settle(wf_m_of(g), wf_bucket_lock((uintptr_t)word), word, false, prefer_writers);
        return wake;
    }
}
