/* Normal, adaptive, recursive and error-checking mutexes in private memory. Every field is kept as
 * glibc keeps it, since glibc's own code may be the next to use the mutex. */
#include "shim/posix/mutex.h"

WF_HOOK(pthread_mutex_lock, "GLIBC_2.2.5");
WF_HOOK(pthread_mutex_unlock, "GLIBC_2.2.5");
WF_HOOK(pthread_mutex_trylock, "GLIBC_2.34");
WF_HOOK(pthread_mutex_timedlock, "GLIBC_2.34");
WF_HOOK(pthread_mutex_clocklock, "GLIBC_2.34");

#define IN_GLIBC(name, acquires, ...)                                                              \
    (wf_mutex_has_owner(mutex) ? WF_AS_REAL_THREAD(mutex, acquires, WF_REAL(name)(__VA_ARGS__))    \
                               : WF_REAL(name)(__VA_ARGS__))

static inline bool is_ours(struct wf_g *g, const pthread_mutex_t *mutex) {
    return wf_in_charge(g) && (unsigned)wf_mutex_kind(mutex) <= WF_MUTEX_TYPE;
}

static inline bool is_simplest(const struct wf_g *g, const pthread_mutex_t *mutex) {
    return wf_at_full_speed(g) && wf_likely(wf_mutex_kind(mutex) == PTHREAD_MUTEX_NORMAL);
}

enum wf_wake wf_mutex_contend(uint32_t *word, struct wf_deadline deadline) {
    struct wf_g *g = wf_current();
    wf_begin(g);
    bool promising = wf_mutex_stand_back(g, (uintptr_t)word);
    wf_end(g);
    if (promising && wf_mutex_try(word)) return WF_WOKEN;
    for (struct wf_contender self = {0}; !wf_mutex_claim(word, &self);) {
        if (wf_unlikely(wf_current() != g)) return WF_INTERRUPTED;
        wf_begin(g);
        enum wf_wake wake = wf_mutex_wait(g, (uintptr_t)word, &self, deadline);
        wf_end(g);
        if (wake == WF_TIMED_OUT) return wake;
    }
    return WF_WOKEN;
}

int wf_mutex_release_contended(uint32_t *word) {
    struct wf_g *g = wf_current();
    if (wf_mutex_is_starved(word)) {
        wf_begin(g);
        bool handed = wf_mutex_hand_over(wf_m_of(g), (uintptr_t)word);
        wf_end(g);
        if (handed) return 0;
    }
    wf_mutex_open(word);
    wf_begin(g);
    wf_mutex_wake(wf_m_of(g), (uintptr_t)word);
    wf_end(g);
    return 0;
}

static inline int now_owned(pthread_mutex_t *mutex, int tid) {
    mutex->__data.__owner = tid;
    mutex->__data.__nusers++;
    return 0;
}

static int acquire(struct wf_g *g, pthread_mutex_t *mutex, bool only_try, clockid_t clock,
                   const struct timespec *time) {
    int kind = wf_mutex_kind(mutex), tid = wf_tid_of(g);
    if (wf_load(&mutex->__data.__owner) == tid) {
        if (kind == PTHREAD_MUTEX_ERRORCHECK && !only_try) return EDEADLK;
        if (kind == PTHREAD_MUTEX_RECURSIVE && mutex->__data.__count == ~0U) return EAGAIN;
        if (kind == PTHREAD_MUTEX_RECURSIVE) return mutex->__data.__count++, 0;
    }
    if (!wf_mutex_try(wf_mutex_word(mutex))) {
        struct wf_deadline deadline;
        int error = only_try ? EBUSY : wf_posix_deadline(clock, time, &deadline);
        if (error) return error;
        enum wf_wake wake = wf_mutex_contend(wf_mutex_word(mutex), deadline);
        if (wake == WF_TIMED_OUT) return ETIMEDOUT;
        if (wake == WF_INTERRUPTED) return WF_REAL(pthread_mutex_clocklock)(mutex, clock, time);
    }
    if (kind == PTHREAD_MUTEX_RECURSIVE) mutex->__data.__count = 1;
    return now_owned(mutex, tid);
}

static WF_NOINLINE int lock_slow(struct wf_g *g, pthread_mutex_t *mutex) {
    if (!g && !wf_awake()) return WF_REAL(pthread_mutex_lock)(mutex);
    if (is_ours(g, mutex)) return acquire(g, mutex, false, CLOCK_REALTIME, NULL);
    return IN_GLIBC(pthread_mutex_lock, true, mutex);
}

int wf_pthread_mutex_lock(pthread_mutex_t *mutex) {
    struct wf_g *g = wf_current();
    if (is_simplest(g, mutex) && wf_likely(wf_mutex_try(wf_mutex_word(mutex))))
        return now_owned(mutex, g->tid);
    return lock_slow(g, mutex);
}

int wf_mutex_lock_any(pthread_mutex_t *mutex) {
    return wf_pthread_mutex_lock(mutex);
}

int wf_pthread_mutex_trylock(pthread_mutex_t *mutex) {
    struct wf_g *g = wf_current();
    if (is_ours(g, mutex)) return acquire(g, mutex, true, CLOCK_REALTIME, NULL);
    return IN_GLIBC(pthread_mutex_trylock, true, mutex);
}

int wf_pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                               const struct timespec *time) {
    struct wf_g *g = wf_current();
    if (is_ours(g, mutex) && wf_is_wait_clock(clock)) return acquire(g, mutex, false, clock, time);
    return IN_GLIBC(pthread_mutex_clocklock, true, mutex, clock, time);
}

int wf_pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time) {
    return wf_pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

static inline int release(pthread_mutex_t *mutex) {
    uint32_t *word = wf_mutex_word(mutex);
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    return wf_likely(wf_mutex_try_release(word)) ? 0 : wf_mutex_release_contended(word);
}

static WF_NOINLINE int unlock_slow(struct wf_g *g, pthread_mutex_t *mutex) {
    if (!g && !wf_awake()) return WF_REAL(pthread_mutex_unlock)(mutex);
    if (!is_ours(g, mutex)) return IN_GLIBC(pthread_mutex_unlock, false, mutex);
    if (!wf_mutex_is_plain(mutex) &&
        (mutex->__data.__owner != wf_tid_of(g) || !mutex->__data.__lock))
        return EPERM;
    if (wf_mutex_kind(mutex) == PTHREAD_MUTEX_RECURSIVE && --mutex->__data.__count) return 0;
    return release(mutex);
}

int wf_pthread_mutex_unlock(pthread_mutex_t *mutex) {
    struct wf_g *g = wf_current();
    return is_simplest(g, mutex) ? release(mutex) : unlock_slow(g, mutex);
}

int wf_mutex_unlock_any(pthread_mutex_t *mutex) {
    return wf_pthread_mutex_unlock(mutex);
}
