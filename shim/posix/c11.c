/* C11's mutexes and condition variables, which in glibc go round the interposed functions. */
#include "shim/posix/mutex.h"

#include <threads.h>

WF_PUBLIC int wf_sched_yield(void);
WF_PUBLIC void wf_thrd_yield(void);
WF_EXPORT(thrd_yield, thrd_yield, "@@GLIBC_2.28");

void wf_thrd_yield(void) {
    wf_sched_yield();
}

static int status_of(int error) {
    switch (error) {
    case 0: return thrd_success;
    case EBUSY: return thrd_busy;
    case ENOMEM: return thrd_nomem;
    case ETIMEDOUT: return thrd_timedout;
    default: return thrd_error;
    }
}

#define C11_FUNCTION(name, parameters, call)                                                       \
    WF_PUBLIC __typeof__(name) wf_##name;                                                          \
    WF_EXPORT(name, name, "@GLIBC_2.28");                                                          \
    WF_EXPORT(name, name, "@@GLIBC_2.34");                                                         \
    int wf_##name parameters {                                                                     \
        return status_of(call);                                                                    \
    }

#define MUTEX ((pthread_mutex_t *)mutex)
#define COND ((pthread_cond_t *)cond)

C11_FUNCTION(mtx_lock, (mtx_t * mutex), wf_pthread_mutex_lock(MUTEX))
C11_FUNCTION(mtx_trylock, (mtx_t * mutex), wf_pthread_mutex_trylock(MUTEX))
C11_FUNCTION(mtx_unlock, (mtx_t * mutex), wf_pthread_mutex_unlock(MUTEX))
C11_FUNCTION(mtx_timedlock, (mtx_t * mutex, const struct timespec *time),
             wf_pthread_mutex_timedlock(MUTEX, time))
C11_FUNCTION(cnd_signal, (cnd_t * cond), wf_pthread_cond_signal(COND))
C11_FUNCTION(cnd_broadcast, (cnd_t * cond), wf_pthread_cond_broadcast(COND))
C11_FUNCTION(cnd_wait, (cnd_t * cond, mtx_t *mutex), wf_pthread_cond_wait(COND, MUTEX))
C11_FUNCTION(cnd_timedwait, (cnd_t * cond, mtx_t *mutex, const struct timespec *time),
             wf_pthread_cond_timedwait(COND, MUTEX, time))
