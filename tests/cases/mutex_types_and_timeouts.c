/* Each type of mutex excludes, reports misuse and times out as glibc's does, also if it was
 * locked before the first thread existed. */
#include "case.h"

enum { N = 6, ROUNDS = 3000 };
static pthread_mutex_t lock;
static int type;
static long total;

static void *outsider(void *arg) {
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
    GIVES(pthread_mutex_trylock(&lock), EBUSY);
    for (int i = 0; i < COUNT(clocks); i++) {
        double began = now();
        struct timespec limit = after(clocks[i], 10);
        GIVES(pthread_mutex_clocklock(&lock, clocks[i], &limit), ETIMEDOUT);
        CHECK(now() - began >= 0.0099, "the wait ended early");
    }
    GIVES(pthread_mutex_timedlock(&lock, &(struct timespec){-1, 0}), ETIMEDOUT);
    GIVES(pthread_mutex_timedlock(&lock, &(struct timespec){1, 1000000000}), EINVAL);
    GIVES(pthread_mutex_clocklock(&lock, CLOCK_PROCESS_CPUTIME_ID, &(struct timespec){0}), EINVAL);
    if (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) {
        pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
        GIVES(pthread_mutex_unlock(&lock), EPERM);
        GIVES(pthread_cond_wait(&cond, &lock), EPERM);
    }
    return NULL;
}

static void *add(void *timed) {
    struct timespec limit = after(CLOCK_REALTIME, 15000);
    for (int i = 0; i < ROUNDS; i++) {
        OK((long)timed % 2 ? pthread_mutex_timedlock(&lock, &limit) : pthread_mutex_lock(&lock));
        long seen = total;
        if (i % 300 == 0) sched_yield();
        total = seen + 1;
        OK(pthread_mutex_unlock(&lock));
    }
    return NULL;
}

int main(void) {
    static const int types[] = {PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_ERRORCHECK,
                                PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ADAPTIVE_NP};
    for (int i = 0; i < COUNT(types); i++) {
        pthread_t t[N];
        type = types[i];
        total = 0;
        init_mutex(&lock, type, PTHREAD_PRIO_NONE, PTHREAD_PROCESS_PRIVATE, PTHREAD_MUTEX_STALLED);
        OK(pthread_mutex_lock(&lock));
        join(start(outsider, 0));
        GIVES(pthread_mutex_destroy(&lock), EBUSY);
        if (type == PTHREAD_MUTEX_ERRORCHECK) GIVES(pthread_mutex_lock(&lock), EDEADLK);
        if (type == PTHREAD_MUTEX_RECURSIVE) {
            OK(pthread_mutex_lock(&lock));
            OK(pthread_mutex_trylock(&lock));
            OK(pthread_mutex_unlock(&lock));
            OK(pthread_mutex_unlock(&lock));
            join(start(outsider, 0));
        }
        start_all(t, N, add);
        nap(5);
        OK(pthread_mutex_unlock(&lock));
        join_all(t, N);
        CHECK(total == (long)N * ROUNDS, "type %d lost updates: %ld", type, total);
        OK(pthread_mutex_destroy(&lock));
    }
    return pass();
}
