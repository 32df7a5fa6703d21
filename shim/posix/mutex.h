/* What condition variables and C11's functions need of the mutex. */
#ifndef WF_POSIX_MUTEX_H
#define WF_POSIX_MUTEX_H

#include "runtime/sync/mutex.h"
#include "shim/core/mutex_kind.h"
#include "shim/posix/interpose.h"

/* It is private, and nobody asks who owns it. */
static inline bool wf_mutex_is_plain(const pthread_mutex_t *mutex) {
    int kind = wf_mutex_kind(mutex);
    return kind == PTHREAD_MUTEX_NORMAL || kind == PTHREAD_MUTEX_ADAPTIVE_NP;
}

/* Whether glibc compares or publishes its owner's tid. */
static inline bool wf_mutex_has_owner(const pthread_mutex_t *mutex) {
    int kind = wf_mutex_kind(mutex), type = kind & WF_MUTEX_TYPE;
    return kind & (WF_MUTEX_ROBUST | WF_MUTEX_INHERIT) || type == PTHREAD_MUTEX_RECURSIVE ||
           type == PTHREAD_MUTEX_ERRORCHECK;
}

static inline uint32_t *wf_mutex_word(pthread_mutex_t *mutex) {
    return (uint32_t *)&mutex->__data.__lock;
}

WF_PUBLIC __typeof__(pthread_mutex_lock) wf_pthread_mutex_lock, wf_pthread_mutex_trylock,
    wf_pthread_mutex_unlock;
WF_PUBLIC __typeof__(pthread_mutex_timedlock) wf_pthread_mutex_timedlock;
WF_PUBLIC __typeof__(pthread_cond_wait) wf_pthread_cond_wait;
WF_PUBLIC __typeof__(pthread_cond_timedwait) wf_pthread_cond_timedwait;
WF_PUBLIC __typeof__(pthread_cond_signal) wf_pthread_cond_signal, wf_pthread_cond_broadcast;

#endif
