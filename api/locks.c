/* The mutex, the rwlock, the condition variable and once, on runtime/sync and the wait table. */
#include "api/call.h"
#include "runtime/sync/mutex.h"
#include "runtime/sync/rwlock.h"

/* The tools look for a lock's holder where glibc keeps it. These locks have none, and say 0. */
_Static_assert(offsetof(pthread_mutex_t, __data.__owner) < sizeof(weft_mutex), "a holder of 0");
_Static_assert(offsetof(pthread_rwlock_t, __data.__cur_writer) < sizeof(weft_rwlock), "likewise");

bool weft_mutex_try_lock(weft_mutex *mutex) {
    struct wf_g *g = wf_api_prepare();
    return WF_BRIEFLY(g, wf_mutex_try(&mutex->word_));
}

void weft_mutex_lock(weft_mutex *mutex) {
    for (bool locked = weft_mutex_try_lock(mutex); !locked;) {
        struct wf_g *g = wf_api_begin();
        locked = wf_mutex_wait(g, &mutex->word_, WF_NO_DEADLINE) == WF_WOKEN;
        wf_end(g);
    }
}

static inline void release(struct wf_g *g, weft_mutex *mutex) {
    if (!wf_mutex_try_release(&mutex->word_)) wf_mutex_release(wf_m_of(g), &mutex->word_);
}

int weft_mutex_unlock(weft_mutex *mutex) {
    if (wf_load(&mutex->word_) == WF_UNLOCKED) return EPERM;
    struct wf_g *g = wf_api_begin();
    release(g, mutex);
    wf_end(g);
    return 0;
}

static inline bool try_rwlock(weft_rwlock *lock, bool write) {
    struct wf_g *g = wf_api_prepare();
    return WF_BRIEFLY(g, write ? wf_rwlock_try_write(&lock->word_)
                               : wf_rwlock_try_read(&lock->word_, true));
}

static inline void take_rwlock(weft_rwlock *lock, bool write) {
    for (bool locked = try_rwlock(lock, write); !locked;) {
        struct wf_g *g = wf_api_begin();
        locked = wf_rwlock_wait(g, &lock->word_, write, true, WF_NO_DEADLINE) == WF_WOKEN;
        wf_end(g);
    }
}

/* As in Go, readers and writers take turns: each kind wakes the other first. */
static inline int release_rwlock(weft_rwlock *lock, bool write) {
    uint32_t seen = wf_load(&lock->word_);
    if (write ? !(seen & WF_RW_WRITER) : seen < WF_RW_READER) return EPERM;
    struct wf_g *g = wf_api_begin();
    if (!wf_rwlock_try_release(&lock->word_)) wf_rwlock_release(wf_m_of(g), &lock->word_, !write);
    wf_end(g);
    return 0;
}

bool weft_rwlock_try_lock(weft_rwlock *lock) {
    return try_rwlock(lock, true);
}

bool weft_rwlock_try_rlock(weft_rwlock *lock) {
    return try_rwlock(lock, false);
}

void weft_rwlock_lock(weft_rwlock *lock) {
    take_rwlock(lock, true);
}

void weft_rwlock_rlock(weft_rwlock *lock) {
    take_rwlock(lock, false);
}

int weft_rwlock_unlock(weft_rwlock *lock) {
    return release_rwlock(lock, true);
}

int weft_rwlock_runlock(weft_rwlock *lock) {
    return release_rwlock(lock, false);
}

int wf_cond_wait_until(weft_cond *cond, weft_mutex *mutex, int64_t deadline) {
    if (wf_load(&mutex->word_) == WF_UNLOCKED) return EPERM;
    struct wf_waiter waiter;
    wf_wait_begin_for(&waiter, wf_api_begin(), (uintptr_t)cond, WF_FOR_CONDITION);
    wf_wait_enqueue(&waiter);
    bool committed = wf_wait_commit(&waiter);
    release(waiter.g, mutex);
    enum wf_wake wake = wf_api_sleep(&waiter, committed, deadline);
    wf_end(waiter.g);
    weft_mutex_lock(mutex);
    return wake == WF_WOKEN ? 0 : ETIMEDOUT;
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex) {
    return wf_cond_wait_until(cond, mutex, WF_NEVER);
}

static void notify(weft_cond *cond, int limit) {
    struct wf_g *g = wf_api_begin();
    if (wf_may_have_waiters((uintptr_t)cond))
        wf_wake(wf_m_of(g), (uintptr_t)cond, limit, WF_ANY_BITS);
    wf_end(g);
}

void weft_cond_signal(weft_cond *cond) {
    notify(cond, 1);
}

void weft_cond_broadcast(weft_cond *cond) {
    notify(cond, INT32_MAX);
}

static void finish_once(void *argument) {
    weft_once *once = argument;
    wf_store_release(&once->done_, true); /* pairs with the acquire in weft_once_do */
    weft_mutex_unlock(&once->mutex_);
}

void weft_once_do(weft_once *once, void (*run)(void *), void *argument) {
    if (wf_likely(wf_load_acquire(&once->done_))) return;
    weft_mutex_lock(&once->mutex_);
    if (once->done_)
        weft_mutex_unlock(&once->mutex_);
    else
        wf_api_run_then(run, argument, finish_once, once);
}
