/* Uses its host's objects, through whichever definitions the loader binds it to. */
#include <pthread.h>

void announce(pthread_mutex_t *mutex, pthread_cond_t *cond, int *flag) {
    pthread_mutex_lock(mutex);
    *flag = 1;
    pthread_cond_signal(cond);
    pthread_mutex_unlock(mutex);
}

void await(pthread_mutex_t *mutex, pthread_cond_t *cond, const int *flag) {
    pthread_mutex_lock(mutex);
    while (!*flag) pthread_cond_wait(cond, mutex);
    pthread_mutex_unlock(mutex);
}

void read_once(pthread_rwlock_t *lock) {
    pthread_rwlock_rdlock(lock);
    pthread_rwlock_unlock(lock);
}

void meet(pthread_barrier_t *barrier) {
    pthread_barrier_wait(barrier);
}

void cancel(pthread_t thread) {
    pthread_cancel(thread);
}
