/* Private semaphores, by glibc's own protocol: one word holds the value and the waiter count. */
#include "shim/posix/interpose.h"

#include <limits.h>
#include <semaphore.h>

WF_INTERPOSE_MOVED(sem_post, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(sem_wait, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(sem_timedwait, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(sem_clockwait, "GLIBC_2.30");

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
    wf_begin(g);
    while ((uint32_t)seen != SEM_VALUE_MAX && !wf_solo_cas(word, &seen, seen + 1)) continue;
    if (seen >= ONE_WAITER) wf_wake_one(wf_m_of(g), (uintptr_t)sem);
    wf_end(g);
    return (uint32_t)seen == SEM_VALUE_MAX ? fail(EOVERFLOW) : 0;
}

/* Takes one from the value, and `also` from the rest of the word. */
static inline bool try_take(uint64_t *word, uint64_t also) {
    for (uint64_t seen = wf_load(word); (uint32_t)seen;)
        if (wf_solo_cas(word, &seen, seen - 1 - also)) return true;
    return false;
}

static inline enum wf_wake park_until_taken(struct wf_g *g, uint64_t *word,
                                            struct wf_deadline deadline) {
    enum wf_wake wake = WF_WOKEN;
    wf_solo_add(word, ONE_WAITER);
    while (wake == WF_WOKEN) {
        if (try_take(word, ONE_WAITER)) return WF_WOKEN;
        wake =
            wf_cancel_asked(g) ? WF_INTERRUPTED : wf_wait_while(g, (uint32_t *)word, 0, deadline);
    }
    wf_solo_add(word, -ONE_WAITER);
    return wake;
}

static inline int take(struct wf_g *g, sem_t *sem, struct wf_deadline deadline) {
    uint64_t *word = &((struct semaphore *)sem)->word;
    wf_cancellation_point(g);
    for (;;) {
        wf_begin(g);
        enum wf_wake wake = try_take(word, 0) ? WF_WOKEN : park_until_taken(g, word, deadline);
        if (wf_likely(wake != WF_INTERRUPTED)) {
            wf_end(g);
            return wake == WF_WOKEN ? 0 : fail(ETIMEDOUT);
        }
        /* Straight into the gate, so that no handler can run unnoticed. */
        bool handled = !g || wf_checkpoint(g, deadline.at == WF_NEVER ? -WF_ERESTARTSYS : -EINTR);
        if (wf_current() != g) return fail(EINTR); /* a handler has forked */
        wf_test_cancel(g); /* from glibc 2.41 the cancel signal's handler returns here */
        if (handled) return fail(EINTR);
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
