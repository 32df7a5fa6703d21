/* How glibc records a mutex's attributes. */
#ifndef WF_CORE_MUTEX_KIND_H
#define WF_CORE_MUTEX_KIND_H

#include "runtime/base/base.h"

#include <pthread.h>

/* glibc's bits in __kind. */
#define WF_MUTEX_TYPE 3
#define WF_MUTEX_ROBUST 16
#define WF_MUTEX_INHERIT 32
#define WF_MUTEX_NO_MEANING (256 | 512) /* lock elision */

_Static_assert(sizeof(pthread_mutex_t) == 40 && offsetof(pthread_mutex_t, __data.__kind) == 16,
               "glibc's ABI");

static inline int wf_mutex_kind(const pthread_mutex_t *mutex) {
    return wf_load(&mutex->__data.__kind) & ~WF_MUTEX_NO_MEANING;
}

#endif
