/* The mutex, the rwlock, the condition variable and once, on runtime/sync and the wait table. */
#include "api/call.h"
#include "runtime/sync/rwlock.h"
#include "shim/posix/mutex.h"

/* The tools look for a lock's holder where glibc keeps it. These locks have none, and say 0. */
_Static_assert(offsetof(pthread_mutex_t, __data.__owner) < sizeof(weft_mutex), "a holder of 0");
_Static_assert(offsetof(pthread_rwlock_t, __data.__cur_writer) < sizeof(weft_rwlock), "likewise");

bool weft_mutex_try_lock(weft_mutex *mutex) {
    wf_api_prepare();
    return wf_mutex_try(&mutex->word_);
}

void weft_mutex_lock(weft_mutex *mutex) {
    if (wf_likely(weft_mutex_try_lock(mutex))) return;
    while (wf_mutex_contend(&mutex->word_, WF_NO_DEADLINE) != WF_WOKEN) wf_api_prepare();
}

int weft_mutex_unlock(weft_mutex *mutex) {
    if (wf_load(&mutex->word_) == WF_UNLOCKED) return EPERM;
    wf_api_prepare();
    return wf_mutex_try_release(&mutex->word_) ? 0 : wf_mutex_release_contended(&mutex->word_);
}

static inline bool try_rwlock(weft_rwlock *lock, bool write) {
    wf_api_prepare();
    return wf_rwlock_try(&lock->word_, write);
}

static inline void take_rwlock(weft_rwlock *lock, bool write) {
    if (wf_likely(try_rwlock(lock, write))) return;
    struct wf_waiter waiter;
    struct wf_g *g = wf_api_begin();
    if (wf_rwlock_take_or_begin(g, &lock->word_, write, &waiter))
        wf_end(g);
    else
        wf_api_wait_and_end(&waiter, WF_NEVER);
}

static inline int release_rwlock(weft_rwlock *lock, bool write) {
    uint32_t seen = wf_load(&lock->word_);
    if (write ? !(seen & WF_RW_WRITER) : seen < WF_RW_READER) return EPERM;
    wf_api_prepare();
    if (wf_likely(wf_rwlock_try_release(&lock->word_, write))) return 0;
    struct wf_g *g = wf_api_begin();
    wf_rwlock_hand_over(wf_m_of(g), &lock->word_, write);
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
    wf_mutex_release(wf_m_of(waiter.g), &mutex->word_);
    enum wf_wake wake = wf_api_sleep(&waiter, committed, deadline);
    wf_end(waiter.g);
    weft_mutex_lock(mutex);
    return wake == WF_WOKEN ? 0 : ETIMEDOUT;
}

int weft_cond_wait(weft_cond *cond, weft_mutex *mutex) {
    return wf_cond_wait_until(cond, mutex, WF_NEVER);
}

void weft_cond_signal(weft_cond *cond) {
    struct wf_g *g = wf_api_begin();
    if (wf_may_have_waiters((uintptr_t)cond)) wf_wake_one(wf_m_of(g), (uintptr_t)cond);
    wf_end(g);
}

void weft_cond_broadcast(weft_cond *cond) {
    struct wf_g *g = wf_api_begin();
    if (wf_may_have_waiters((uintptr_t)cond))
        wf_wake(wf_m_of(g), (uintptr_t)cond, INT32_MAX, WF_ANY_BITS);
    wf_end(g);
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
