/* Private reader-writer locks. While one is held for writing, the two words that glibc would wait
 * on say so too, in case a fork child goes on with it. */
#include "runtime/sync/rwlock.h"
#include "shim/posix/interpose.h"

WF_INTERPOSE_MOVED(pthread_rwlock_rdlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_rwlock_wrlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_rwlock_tryrdlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_rwlock_trywrlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_rwlock_timedrdlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_rwlock_timedwrlock, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(pthread_rwlock_clockrdlock, "GLIBC_2.30");
WF_INTERPOSE_MOVED(pthread_rwlock_clockwrlock, "GLIBC_2.30");
WF_INTERPOSE_MOVED(pthread_rwlock_unlock, "GLIBC_2.2.5");

/* The two protocols cannot share a lock that has waiters, so glibc's aliases come here too. */
WF_EXPORT(pthread_rwlock_rdlock, __pthread_rwlock_rdlock, "@GLIBC_2.2.5");
WF_EXPORT(pthread_rwlock_wrlock, __pthread_rwlock_wrlock, "@GLIBC_2.2.5");
WF_EXPORT(pthread_rwlock_tryrdlock, __pthread_rwlock_tryrdlock, "@GLIBC_2.2.5");
WF_EXPORT(pthread_rwlock_trywrlock, __pthread_rwlock_trywrlock, "@GLIBC_2.2.5");
WF_EXPORT(pthread_rwlock_unlock, __pthread_rwlock_unlock, "@GLIBC_2.2.5");

_Static_assert(sizeof(pthread_rwlock_t) == 56 && offsetof(pthread_rwlock_t, __data.__flags) == 48,
               "glibc's ABI");

static inline bool is_ours(struct wf_g *g, const pthread_rwlock_t *lock) {
    return wf_likely(wf_in_charge(g) && !lock->__data.__shared);
}

static inline bool is_simplest(const struct wf_g *g, const pthread_rwlock_t *lock) {
    return wf_at_full_speed(g) && wf_likely(!lock->__data.__shared);
}

static inline bool holds_off_readers(const pthread_rwlock_t *lock) {
    return lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP;
}

static inline int now_written(pthread_rwlock_t *lock, int tid) {
    lock->__data.__wrphase_futex = lock->__data.__writers_futex = 1;
    wf_store(&lock->__data.__cur_writer, tid);
    return 0;
}

static inline bool try_write(struct wf_g *g, pthread_rwlock_t *lock) {
    return WF_BRIEFLY(g, wf_rwlock_try_write(&lock->__data.__readers));
}

static WF_ALWAYS_INLINE bool take_for_reading(pthread_rwlock_t *lock) {
    if (!wf_rwlock_try_read(&lock->__data.__readers, holds_off_readers(lock))) return false;
    if (wf_unlikely(wf_load(&lock->__data.__wrphase_futex)))
        wf_store(&lock->__data.__wrphase_futex, 0);
    return true;
}

static inline bool try_read(struct wf_g *g, pthread_rwlock_t *lock) {
    return WF_BRIEFLY(g, take_for_reading(lock));
}

static WF_NOINLINE int wait_for(struct wf_g *g, pthread_rwlock_t *lock, bool write,
                                struct wf_deadline deadline) {
    if (wf_load(&lock->__data.__cur_writer) == wf_tid_of(g)) return EDEADLK;
    if (!write && wf_load(&lock->__data.__readers) & WF_RW_FULL) return EAGAIN;
    enum wf_wake wake;
    do {
        wf_begin(g);
        wake = wf_rwlock_wait(g, &lock->__data.__readers, write, holds_off_readers(lock), deadline);
        wf_end(g);
    } while (wake == WF_INTERRUPTED);
    if (wake == WF_TIMED_OUT) return ETIMEDOUT;
    return write ? now_written(lock, wf_tid_of(g)) : 0;
}

static WF_ALWAYS_INLINE int acquire(struct wf_g *g, pthread_rwlock_t *lock, bool write,
                                    clockid_t clock, const struct timespec *time) {
    struct wf_deadline deadline;
    if (!wf_is_wait_clock(clock) || wf_posix_deadline(clock, time, &deadline)) return EINVAL;
    if (write && try_write(g, lock)) return now_written(lock, wf_tid_of(g));
    return !write && try_read(g, lock) ? 0 : wait_for(g, lock, write, deadline);
}

static WF_NOINLINE int read_slow(struct wf_g *g, pthread_rwlock_t *lock) {
    if (is_ours(g, lock)) return acquire(g, lock, false, CLOCK_REALTIME, NULL);
    return WF_AS_REAL_THREAD(lock, false, WF_REAL(pthread_rwlock_rdlock)(lock));
}

static WF_NOINLINE int end_and_read(struct wf_g *g, pthread_rwlock_t *lock) {
    wf_end(g);
    return read_slow(g, lock);
}

int wf_pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    if (!is_simplest(g, lock)) return read_slow(g, lock);
    wf_enter_briefly(g);
    return wf_likely(take_for_reading(lock)) ? wf_end_and_succeed(g) : end_and_read(g, lock);
}

int wf_pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    if (is_ours(g, lock)) return acquire(g, lock, true, CLOCK_REALTIME, NULL);
    return WF_AS_REAL_THREAD(lock, true, WF_REAL(pthread_rwlock_wrlock)(lock));
}

int wf_pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                  const struct timespec *time) {
    struct wf_g *g = wf_current();
    if (is_ours(g, lock)) return acquire(g, lock, false, clock, time);
    return WF_AS_REAL_THREAD(lock, false, WF_REAL(pthread_rwlock_clockrdlock)(lock, clock, time));
}

int wf_pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                  const struct timespec *time) {
    struct wf_g *g = wf_current();
    if (is_ours(g, lock)) return acquire(g, lock, true, clock, time);
    return WF_AS_REAL_THREAD(lock, true, WF_REAL(pthread_rwlock_clockwrlock)(lock, clock, time));
}

int wf_pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time) {
    return wf_pthread_rwlock_clockrdlock(lock, CLOCK_REALTIME, time);
}

int wf_pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time) {
    return wf_pthread_rwlock_clockwrlock(lock, CLOCK_REALTIME, time);
}

int wf_pthread_rwlock_tryrdlock(pthread_rwlock_t *lock) {
    if (!is_ours(wf_current(), lock)) return WF_REAL(pthread_rwlock_tryrdlock)(lock);
    return try_read(wf_current(), lock)                    ? 0
           : wf_load(&lock->__data.__readers) & WF_RW_FULL ? EAGAIN
                                                           : EBUSY;
}

int wf_pthread_rwlock_trywrlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    if (!is_ours(g, lock))
        return WF_AS_REAL_THREAD(lock, true, WF_REAL(pthread_rwlock_trywrlock)(lock));
    return try_write(g, lock) ? now_written(lock, wf_tid_of(g)) : EBUSY;
}

static WF_NOINLINE int release_contended(struct wf_g *g, pthread_rwlock_t *lock) {
    bool writers_first = lock->__data.__flags != PTHREAD_RWLOCK_PREFER_READER_NP;
    wf_end(g); /* the stack must be probed from outside */
    wf_begin(g);
    wf_rwlock_release(wf_m_of(g), &lock->__data.__readers, writers_first);
    wf_end(g);
    return 0;
}

static WF_ALWAYS_INLINE int release(struct wf_g *g, pthread_rwlock_t *lock) {
    if (wf_unlikely(wf_load(&lock->__data.__cur_writer))) {
        wf_store(&lock->__data.__cur_writer, 0);
        lock->__data.__wrphase_futex = lock->__data.__writers_futex = 0;
    }
    if (g) wf_enter_briefly(g);
    if (wf_unlikely(!wf_rwlock_try_release(&lock->__data.__readers)))
        return release_contended(g, lock);
    return g ? wf_end_and_succeed(g) : 0;
}

static WF_NOINLINE int unlock_slow(struct wf_g *g, pthread_rwlock_t *lock) {
    if (is_ours(g, lock)) return release(g, lock);
    return WF_AS_REAL_THREAD(lock, false, WF_REAL(pthread_rwlock_unlock)(lock));
}

int wf_pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    return is_simplest(g, lock) ? release(g, lock) : unlock_slow(g, lock);
}
