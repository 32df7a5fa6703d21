#include "runtime/base/lock.h"

#include "runtime/base/clock.h"
#include "runtime/base/report.h"

#include <linux/futex.h>

enum { SPIN_ROUNDS = 100, YIELD_ROUNDS = 4 };
/* The kernel moves a waiting task to an idle CPU only if that tends to stay idle for half a
 * millisecond, so naps grow beyond that. */
#define FIRST_NAP_NS (20 * WF_US)
#define NAP_DOUBLINGS 6
#define LOCK_SLEEP_NS (4 * WF_MS)
#define HELD_WITH_SLEEPERS 0x10001

enum { NOTE_CLEAR, NOTE_POSTED, NOTE_SLEEPING };

WF_STATE WF_OWN_LINE uint64_t wf_global_lock_count;
WF_STATE WF_OWN_LINE uint32_t wf_solo;
WF_STATE WF_OWN_LINE uint32_t wf_lock_sleepers;

static void sleep_while(void *word, uint32_t value, int64_t ns) {
    struct timespec length = wf_timespec(ns);
    wf_sys(futex, word, FUTEX_WAIT_PRIVATE, value, &length);
}

void wf_backoff(unsigned *round) {
    long naps = (long)++*round - SPIN_ROUNDS - YIELD_ROUNDS;
    if (*round <= SPIN_ROUNDS)
        wf_pause();
    else if (naps <= 0)
        wf_sys(sched_yield);
    else /* a real-time task's yield never lets an ordinary one run */
        sleep_while(&(uint32_t){0}, 0, FIRST_NAP_NS << wf_min(naps / 2, NAP_DOUBLINGS));
}

void wf_lock_slow(struct wf_lock *lock) {
    for (unsigned round = 0; round < SPIN_ROUNDS; round++) {
        wf_pause();
        if (!wf_load(&lock->held) && !wf_swap(&lock->held, 1)) return;
    }
    wf_add(&wf_lock_sleepers, 1);
    /* A task that has slept sets the flag again, since it may not have been the only sleeper. */
    for (;; sleep_while(lock, HELD_WITH_SLEEPERS, LOCK_SLEEP_NS)) {
        wf_store_fenced(&lock->sleepers, 1);
        if (!wf_swap(&lock->held, 1)) break;
    }
    wf_add(&wf_lock_sleepers, -1);
}

void wf_unlock_slow(struct wf_lock *lock) {
    if (wf_swap(&lock->sleepers, 0)) wf_sys(futex, lock, FUTEX_WAKE_PRIVATE, 1);
}

void wf_note_post(struct wf_note *note) {
    if (wf_swap(&note->state, NOTE_POSTED) == NOTE_SLEEPING)
        wf_sys(futex, &note->state, FUTEX_WAKE_PRIVATE, 1);
}

bool wf_note_sleep(struct wf_note *note, int64_t deadline) {
    struct timespec until = wf_timespec(deadline);
    uint32_t seen = NOTE_CLEAR;
    wf_cas(&note->state, &seen, NOTE_SLEEPING);
    while (wf_load(&note->state) == NOTE_SLEEPING)
        if (wf_sys(futex, &note->state, FUTEX_WAIT_BITSET_PRIVATE, NOTE_SLEEPING,
                   deadline == WF_NEVER ? NULL : &until, 0, FUTEX_BITSET_MATCH_ANY) == -ETIMEDOUT)
            break;
    return wf_swap(&note->state, NOTE_CLEAR) == NOTE_POSTED;
}

#ifdef WF_DEBUG
#define KERNEL_TID_LIMIT (1 << 22)

/* Locks never cross a switch, so the kernel's tid names their holder. */
static uint32_t *held_ranks(void) {
    static uint32_t by_tid[KERNEL_TID_LIMIT];
    return &by_tid[wf_sys(gettid)];
}

void wf_rank_acquire(enum wf_rank rank) {
    uint32_t *held = held_ranks();
    if (*held >> rank) wf_fatal("lock of rank %d taken while holding ranks %x", rank, *held);
    *held |= 1U << rank;
}

void wf_rank_release(enum wf_rank rank) {
    *held_ranks() &= ~(1U << rank);
}

void wf_assert_no_locks(void) {
    if (*held_ranks()) wf_fatal("blocking while holding ranks %x", *held_ranks());
}
#endif
