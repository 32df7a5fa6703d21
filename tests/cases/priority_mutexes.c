/* A priority-inheriting mutex excludes, times out, works under a condition variable and, if
 * robust, reports a dead owner. A priority-ceiling mutex raises its holder to the ceiling. */
#include "case.h"

enum { N = 4, ROUNDS = 500, CEILING = 5 };
static pthread_mutex_t lock;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static int turn;

static void *take_turns(void *i) {
    for (int round = 0; round < ROUNDS; round++) {
        OK(pthread_mutex_lock(&lock));
        while (turn % N != (long)i) OK(pthread_cond_wait(&cond, &lock));
        turn++;
        OK(pthread_cond_broadcast(&cond));
        OK(pthread_mutex_unlock(&lock));
    }
    return NULL;
}
static void *outsider(void *arg) {
    struct timespec limit = after(CLOCK_REALTIME, 10);
    GIVES(pthread_mutex_trylock(&lock), EBUSY);
    GIVES(pthread_mutex_timedlock(&lock, &limit), ETIMEDOUT);
    GIVES(pthread_mutex_unlock(&lock), EPERM);
    return NULL;
}
static void *die_holding(void *held) {
    OK(pthread_mutex_lock(&lock));
    MUST(sem_post(held));
    nap(20);
    return NULL;
}

static void inheritance(int robust) {
    pthread_t t[N];
    turn = 0;
    init_mutex(&lock, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_INHERIT, PTHREAD_PROCESS_PRIVATE,
               robust);
    OK(pthread_mutex_lock(&lock));
    GIVES(pthread_mutex_lock(&lock), EDEADLK);
    join(start(outsider, 0));
    start_all(t, N, take_turns);
    OK(pthread_mutex_unlock(&lock));
    join_all(t, N);
    GIVES(turn, N * ROUNDS);
    if (robust == PTHREAD_MUTEX_ROBUST) {
        sem_t held;
        MUST(sem_init(&held, 0, 0));
        t[0] = start(die_holding, (long)&held);
        MUST(sem_wait(&held));
        GIVES(pthread_mutex_lock(&lock), EOWNERDEAD);
        OK(pthread_mutex_consistent(&lock));
        OK(pthread_mutex_unlock(&lock));
        join(t[0]);
    }
    OK(pthread_mutex_destroy(&lock));
}

static int priority(void) {
    struct sched_param param;
    MUST(sched_getparam(0, &param));
    return param.sched_priority;
}
static void *ceiling(void *arg) {
    int old;
    /* Without the right to a real-time policy, only inheritance can be tested. */
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) == EPERM)
        return NULL;
    init_mutex(&lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_PROTECT, PTHREAD_PROCESS_PRIVATE,
               PTHREAD_MUTEX_STALLED);
    OK(pthread_mutex_setprioceiling(&lock, CEILING, &old));
    OK(pthread_mutex_lock(&lock));
    nap(2);
    GIVES(priority(), CEILING);
    OK(pthread_mutex_unlock(&lock));
    GIVES(priority(), 1);
    OK(pthread_setschedprio(pthread_self(), CEILING + 1));
    GIVES(pthread_mutex_lock(&lock), EINVAL);
    return NULL;
}

int main(void) {
    inheritance(PTHREAD_MUTEX_STALLED);
    inheritance(PTHREAD_MUTEX_ROBUST);
    join(start(ceiling, 0));
    GIVES(priority(), 0);
    return pass();
}
