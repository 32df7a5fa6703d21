/* What condition variables and weft.h need of the mutex. */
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

/* pthread_mutex_lock and pthread_mutex_unlock, without any other library's wrapper. */
int wf_mutex_lock_any(pthread_mutex_t *mutex);
int wf_mutex_unlock_any(pthread_mutex_t *mutex);

/* These two are called outside critical sections, after the quick way has failed. The first gives
 * WF_WOKEN for the lock, and WF_INTERRUPTED in the child if a signal handler has forked. */
enum wf_wake wf_mutex_contend(uint32_t *word, struct wf_deadline deadline);
int wf_mutex_release_contended(uint32_t *word); /* returns 0 */

#endif
