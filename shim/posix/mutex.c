/* Normal, adaptive, recursive and error-checking mutexes in private memory. Every field is kept as
 * glibc keeps it, since glibc's own code may be the next to use the mutex. */
#include "shim/posix/mutex.h"

WF_INTERPOSE(pthread_mutex_lock, "GLIBC_2.2.5");
WF_INTERPOSE(pthread_mutex_unlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_mutex_trylock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_mutex_timedlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_mutex_clocklock, "GLIBC_2.30");

#define IN_GLIBC(name, acquires, ...)                                                              \
    (wf_mutex_has_owner(mutex) ? WF_AS_REAL_THREAD(mutex, acquires, WF_REAL(name)(__VA_ARGS__))    \
                               : WF_REAL(name)(__VA_ARGS__))

static inline bool is_ours(struct wf_g *g, const pthread_mutex_t *mutex) {
    return wf_in_charge(g) && (unsigned)wf_mutex_kind(mutex) <= WF_MUTEX_TYPE;
}

static inline bool is_simplest(const struct wf_g *g, const pthread_mutex_t *mutex) {
    return wf_at_full_speed(g) && wf_likely(wf_mutex_kind(mutex) == PTHREAD_MUTEX_NORMAL);
}

/* Takes the word of a private mutex that was not free. Returns 0 or ETIMEDOUT. */
static int contend(struct wf_g *g, pthread_mutex_t *mutex, struct wf_deadline deadline) {
    for (;; g = wf_current()) {
        if (!g && !wf_awake()) return WF_REAL(pthread_mutex_lock)(mutex); /* a handler has forked */
        wf_begin(g);
        enum wf_wake wake = wf_mutex_wait(g, wf_mutex_word(mutex), deadline);
        wf_end(g);
        if (wake != WF_INTERRUPTED) return wake == WF_WOKEN ? 0 : ETIMEDOUT;
    }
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
    if (!WF_BRIEFLY(g, wf_mutex_try(wf_mutex_word(mutex)))) {
        struct wf_deadline deadline;
        int error = only_try ? EBUSY : wf_posix_deadline(clock, time, &deadline);
        if (error || (error = contend(g, mutex, deadline))) return error;
    }
    if (kind == PTHREAD_MUTEX_RECURSIVE) mutex->__data.__count = 1;
    return now_owned(mutex, tid);
}

static WF_NOINLINE int lock_slow(struct wf_g *g, pthread_mutex_t *mutex) {
    if (!g && !wf_awake()) return WF_REAL(pthread_mutex_lock)(mutex);
    if (is_ours(g, mutex)) return acquire(g, mutex, false, CLOCK_REALTIME, NULL);
    return IN_GLIBC(pthread_mutex_lock, true, mutex);
}

static WF_NOINLINE int end_and_lock(struct wf_g *g, pthread_mutex_t *mutex) {
    wf_end(g);
    return lock_slow(g, mutex);
}

int wf_pthread_mutex_lock(pthread_mutex_t *mutex) {
    struct wf_g *g = wf_current();
    if (!is_simplest(g, mutex)) return lock_slow(g, mutex);
    wf_enter_briefly(g);
    if (wf_unlikely(!wf_mutex_try(wf_mutex_word(mutex)))) return end_and_lock(g, mutex);
    now_owned(mutex, g->tid);
    return wf_end_and_succeed(g);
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

static WF_NOINLINE int release_contended(struct wf_g *g, pthread_mutex_t *mutex) {
    wf_end(g); /* the stack must be probed from outside */
    wf_begin(g);
    wf_mutex_release(wf_m_of(g), wf_mutex_word(mutex));
    wf_end(g);
    return 0;
}

static inline int release(struct wf_g *g, pthread_mutex_t *mutex) {
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
    if (g) wf_enter_briefly(g);
    if (wf_unlikely(!wf_mutex_try_release(wf_mutex_word(mutex))))
        return release_contended(g, mutex);
    return g ? wf_end_and_succeed(g) : 0;
}

static WF_NOINLINE int unlock_slow(struct wf_g *g, pthread_mutex_t *mutex) {
    if (!g && !wf_awake()) return WF_REAL(pthread_mutex_unlock)(mutex);
    if (!is_ours(g, mutex)) return IN_GLIBC(pthread_mutex_unlock, false, mutex);
    if (!wf_mutex_is_plain(mutex) &&
        (mutex->__data.__owner != wf_tid_of(g) || !mutex->__data.__lock))
        return EPERM;
    if (wf_mutex_kind(mutex) == PTHREAD_MUTEX_RECURSIVE && --mutex->__data.__count) return 0;
    return release(g, mutex);
}

int wf_pthread_mutex_unlock(pthread_mutex_t *mutex) {
    struct wf_g *g = wf_current();
    return is_simplest(g, mutex) ? release(g, mutex) : unlock_slow(g, mutex);
}
