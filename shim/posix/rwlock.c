/* Reader-writer locks. glibc's own code takes and releases any that is contended, so it is handed
 * over exactly as natively, and its waits come to the gate as futex calls. What is here is a short
 * cut through that protocol for a private lock that nobody waits for, and a name for the waits. */
#include "shim/futex/futex.h"
#include "shim/posix/interpose.h"

WF_HOOK(pthread_rwlock_rdlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_wrlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_trywrlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_timedrdlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_timedwrlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_clockrdlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_clockwrlock, "GLIBC_2.34");
WF_HOOK(pthread_rwlock_unlock, "GLIBC_2.34");

_Static_assert(sizeof(pthread_rwlock_t) == 56 && offsetof(pthread_rwlock_t, __data.__flags) == 48,
               "glibc's ABI");

/* glibc's word of readers. A lock stays in its write phase until a reader comes. */
enum { WRITE_PHASE = 1, WRITER = 2, READERS_WAIT = 4, READER = 8 };
#define NOT_SIMPLY_READ (WRITE_PHASE | WRITER | READERS_WAIT | 3U << 30) /* or nearly full */

static inline bool is_simplest(const struct wf_g *g, const pthread_rwlock_t *lock) {
    return wf_at_full_speed(g) && wf_likely(!lock->__data.__shared);
}

static inline bool add_readers(pthread_rwlock_t *lock, uint32_t change) {
    uint32_t *word = &lock->__data.__readers;
    for (uint32_t seen = wf_load(word); wf_likely(!(seen & NOT_SIMPLY_READ));)
        if (wf_solo_cas(word, &seen, seen + change)) return true;
    return false;
}

/* Locks that prefer writers count them, and pass from one to the next in another way. */
static inline bool is_simply_written(const pthread_rwlock_t *lock) {
    return lock->__data.__flags == PTHREAD_RWLOCK_PREFER_READER_NP;
}

static inline bool try_write(const struct wf_g *g, pthread_rwlock_t *lock) {
    uint32_t seen = wf_load(&lock->__data.__readers);
    if (!is_simply_written(lock) || seen & ~WRITE_PHASE ||
        !wf_solo_cas(&lock->__data.__readers, &seen, WRITE_PHASE | WRITER))
        return false;
    wf_store(&lock->__data.__writers_futex, 1);
    if (!seen) wf_store(&lock->__data.__wrphase_futex, 1); /* else readers may have marked it */
    wf_store(&lock->__data.__cur_writer, g->tid);
    return true;
}

/* If a reader turns up half-way, glibc's unlock does the first step again, to no effect. */
static inline bool try_end_write(const struct wf_g *g, pthread_rwlock_t *lock) {
    if (!is_simply_written(lock)) return false;
    wf_store(&lock->__data.__cur_writer, 0);
    if (wf_solo_cas(&lock->__data.__writers_futex, &(uint32_t){1}, 0) &&
        wf_solo_cas(&lock->__data.__readers, &(uint32_t){WRITE_PHASE | WRITER}, WRITE_PHASE))
        return true;
    wf_store(&lock->__data.__cur_writer, g->tid);
    return false;
}

/* `writes` says that the call may make the thread the lock's owner. */
#define IN_GLIBC(name, writes, ...)                                                                \
    __extension__({                                                                                \
        wf_in_charge(wf_current()); /* may shake */                                                \
        wf_rwlock_wanted = lock;                                                                   \
        int error = WF_AS_REAL_THREAD(lock, writes, WF_REAL(name)(__VA_ARGS__));                   \
        wf_rwlock_wanted = NULL;                                                                   \
        error;                                                                                     \
    })

static WF_NOINLINE int read_slow(pthread_rwlock_t *lock) {
    return IN_GLIBC(pthread_rwlock_rdlock, false, lock);
}

int wf_pthread_rwlock_rdlock(pthread_rwlock_t *lock) {
    return is_simplest(wf_current(), lock) && add_readers(lock, READER) ? 0 : read_slow(lock);
}

static WF_NOINLINE int write_slow(pthread_rwlock_t *lock) {
    return IN_GLIBC(pthread_rwlock_wrlock, true, lock);
}

int wf_pthread_rwlock_wrlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    return is_simplest(g, lock) && try_write(g, lock) ? 0 : write_slow(lock);
}

int wf_pthread_rwlock_trywrlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    if (is_simplest(g, lock) && try_write(g, lock)) return 0;
    return IN_GLIBC(pthread_rwlock_trywrlock, true, lock);
}

int wf_pthread_rwlock_timedrdlock(pthread_rwlock_t *lock, const struct timespec *time) {
    return IN_GLIBC(pthread_rwlock_timedrdlock, false, lock, time);
}

int wf_pthread_rwlock_timedwrlock(pthread_rwlock_t *lock, const struct timespec *time) {
    return IN_GLIBC(pthread_rwlock_timedwrlock, true, lock, time);
}

int wf_pthread_rwlock_clockrdlock(pthread_rwlock_t *lock, clockid_t clock,
                                  const struct timespec *time) {
    return IN_GLIBC(pthread_rwlock_clockrdlock, false, lock, clock, time);
}

int wf_pthread_rwlock_clockwrlock(pthread_rwlock_t *lock, clockid_t clock,
                                  const struct timespec *time) {
    return IN_GLIBC(pthread_rwlock_clockwrlock, true, lock, clock, time);
}

static WF_NOINLINE int unlock_slow(pthread_rwlock_t *lock) {
    return IN_GLIBC(pthread_rwlock_unlock, false, lock);
}

int wf_pthread_rwlock_unlock(pthread_rwlock_t *lock) {
    struct wf_g *g = wf_current();
    if (!is_simplest(g, lock)) return unlock_slow(lock);
    bool released = wf_unlikely(wf_load(&lock->__data.__cur_writer) == g->tid)
                        ? try_end_write(g, lock)
                        : add_readers(lock, -READER);
    return wf_likely(released) ? 0 : unlock_slow(lock);
}
