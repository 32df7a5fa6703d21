/* Private semaphores, by glibc's own protocol: one word holds the value and the waiter count. */
#include "shim/posix/interpose.h"

#include <limits.h>
#include <semaphore.h>

WF_HOOK_FOR_SPEED(sem_post, "GLIBC_2.34");
WF_HOOK_FOR_SPEED(sem_wait, "GLIBC_2.34");
WF_HOOK_FOR_SPEED(sem_timedwait, "GLIBC_2.34");
WF_HOOK_FOR_SPEED(sem_clockwait, "GLIBC_2.34");

#define ONE_WAITER (1UL << 32)

struct semaphore {
    uint64_t word;
    int shared;
};
_Static_assert(sizeof(struct semaphore) <= sizeof(sem_t), "glibc's ABI");

static inline bool is_ours(struct wf_g *g, const sem_t *sem) {
    return wf_likely(wf_in_charge(g) && !((const struct semaphore *)sem)->shared);
}

static WF_NOINLINE int fail(int error) {
    errno = error;
    return -1;
}

int wf_sem_post(sem_t *sem) {
    struct wf_g *g = wf_current();
    if (!is_ours(g, sem)) return WF_REAL(sem_post)(sem);
    uint64_t *word = &((struct semaphore *)sem)->word, seen = wf_load(word);
    do
        if (wf_unlikely((uint32_t)seen == SEM_VALUE_MAX)) return fail(EOVERFLOW);
    while (!wf_solo_cas(word, &seen, seen + 1));
    if (seen < ONE_WAITER) return 0;
    wf_begin(g);
    wf_wake_one(wf_m_of(g), (uintptr_t)sem);
    wf_end(g);
    return 0;
}

/* Takes one from the value, and `also` from the rest of the word. */
static inline bool try_take(uint64_t *word, uint64_t also) {
    for (uint64_t seen = wf_load(word); (uint32_t)seen;)
        if (wf_solo_cas(word, &seen, seen - 1 - also)) return true;
    return false;
}

/* Unless it gives WF_INTERRUPTED, the critical section is over. */
static inline enum wf_wake park(struct wf_g *g, uintptr_t key, uint32_t ticket,
                                struct wf_deadline deadline) {
    struct wf_waiter waiter;
    wf_begin(g);
    if (wf_cancel_asked(g)) return WF_INTERRUPTED;
    enum wf_wake wake = wf_wait_begin_with(ticket, &waiter, g, key, WF_FOR_SEMAPHORE)
                            ? wf_wait(&waiter, deadline)
                            : WF_WOKEN;
    if (wf_likely(wake != WF_INTERRUPTED)) wf_end(g);
    return wake;
}

static void stop_waiting(void *word) {
    wf_solo_add((uint64_t *)word, -ONE_WAITER);
}

/* Goes straight into the gate, so that no handler can run unnoticed. Returns whether one has. */
static WF_NOINLINE bool is_ended_by_signal(struct wf_g *g, uint64_t *word, bool timed) {
    if (!g) return true;
    struct _pthread_cleanup_buffer cleanup;
    _pthread_cleanup_push(&cleanup, stop_waiting, word);
    bool handled = wf_checkpoint(g, timed ? -EINTR : -WF_ERESTARTSYS);
    if (wf_current() == g) wf_test_cancel(g); /* from glibc 2.41 its signal's handler returns */
    _pthread_cleanup_pop(&cleanup, 0);
    return handled;
}

static inline int take(struct wf_g *g, sem_t *sem, struct wf_deadline deadline) {
    uint64_t *word = &((struct semaphore *)sem)->word;
    wf_cancellation_point(g);
    if (try_take(word, 0)) return 0;
    wf_solo_add(word, ONE_WAITER);
    for (;;) {
        uint32_t ticket = wf_wait_ticket((uintptr_t)word);
        if (try_take(word, ONE_WAITER)) return 0;
        enum wf_wake wake = park(g, (uintptr_t)word, ticket, deadline);
        bool ends = wake == WF_INTERRUPTED ? is_ended_by_signal(g, word, deadline.at != WF_NEVER)
                                           : wake == WF_TIMED_OUT;
        if (wf_unlikely(ends || wf_current() != g)) { /* or a handler has forked */
            stop_waiting(word);
            return fail(wake == WF_TIMED_OUT ? ETIMEDOUT : EINTR);
        }
    }
}

int wf_sem_wait(sem_t *sem) {
    struct wf_g *g = wf_current();
    return is_ours(g, sem) ? take(g, sem, WF_NO_DEADLINE) : WF_REAL(sem_wait)(sem);
}

int wf_sem_clockwait(sem_t *sem, clockid_t clock, const struct timespec *time) {
    struct wf_g *g = wf_current();
    struct wf_deadline deadline;
    if (!is_ours(g, sem) || !wf_is_wait_clock(clock))
        return WF_REAL(sem_clockwait)(sem, clock, time);
    return wf_posix_deadline(clock, time, &deadline) ? fail(EINVAL) : take(g, sem, deadline);
}

int wf_sem_timedwait(sem_t *sem, const struct timespec *time) {
    struct wf_g *g = wf_current();
    return is_ours(g, sem) ? wf_sem_clockwait(sem, CLOCK_REALTIME, time)
                           : WF_REAL(sem_timedwait)(sem, time);
}
