/* Wraps some of libc's functions without naming versions, as libfaketime and lock profilers do. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

atomic_int wrapped_calls;

int clock_gettime(clockid_t clock, struct timespec *time) {
    wrapped_calls++;
    return NEXT(clock_gettime)(clock, time);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    wrapped_calls++;
    return NEXT(pthread_mutex_lock)(mutex);
}

int pthread_cond_signal(pthread_cond_t *cond) {
    wrapped_calls++;
    return NEXT(pthread_cond_signal)(cond);
}

int sem_post(sem_t *semaphore) {
    wrapped_calls++;
    return NEXT(sem_post)(semaphore);
}

long syscall(long nr, ...) {
    va_list list;
    va_start(list, nr);
    long a[6];
    for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
    va_end(list);
    wrapped_calls++;
    return NEXT(syscall)(nr, a[0], a[1], a[2], a[3], a[4], a[5]);
}
