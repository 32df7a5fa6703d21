/* A semaphore counts, times out, overflows and can be posted from a handler. A barrier picks one
 * thread each round. A spin lock excludes although its holder sleeps. */
#include "case.h"
#include <limits.h>

enum { N = 6, ROUNDS = 100, SLOTS = 2 };
static sem_t sem;
static pthread_barrier_t barrier;
static pthread_spinlock_t spin_lock;
static atomic_int inside, arrived, chosen;
static int total;

static void *worker(void *arg) {
    for (int round = 1; round <= ROUNDS; round++) {
        MUST(sem_wait(&sem));
        CHECK(++inside <= SLOTS, "the semaphore admitted too many");
        sched_yield();
        inside--;
        MUST(sem_post(&sem));

        OK(pthread_spin_lock(&spin_lock));
        int seen = total;
        if (round % 50 == 0) nap(1);
        total = seen + 1;
        OK(pthread_spin_unlock(&spin_lock));

        arrived++;
        chosen += pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD;
        CHECK(arrived >= round * N, "a thread left the barrier early");
    }
    return NULL;
}

static void post(int sig) {
    sem_post(&sem);
}
static void *take(void *arg) {
    MUST(sem_wait(&sem));
    return NULL;
}

int main(void) {
    pthread_t t[N];
    int value;
    MUST(sem_init(&sem, 0, SLOTS));
    OK(pthread_barrier_init(&barrier, NULL, N));
    OK(pthread_spin_init(&spin_lock, PTHREAD_PROCESS_PRIVATE));
    start_all(t, N, worker);
    join_all(t, N);
    MUST(sem_getvalue(&sem, &value));
    CHECK(value == SLOTS && chosen == ROUNDS && total == N * ROUNDS,
          "value %d, %d chosen, total %d", value, chosen, total);

    MUST(sem_init(&sem, 0, 0));
    FAILS(sem_trywait(&sem), EAGAIN);
    struct timespec limit = after(CLOCK_MONOTONIC, 10);
    FAILS(sem_clockwait(&sem, CLOCK_MONOTONIC, &limit), ETIMEDOUT);
    FAILS(sem_timedwait(&sem, &(struct timespec){0, -1}), EINVAL);
    handle(SIGUSR1, post, SA_RESTART);
    t[0] = start(take, 0);
    nap(10);
    OK(pthread_kill(t[0], SIGUSR1));
    join(t[0]);
    MUST(sem_init(&sem, 0, SEM_VALUE_MAX));
    FAILS(sem_post(&sem), EOVERFLOW);
    return pass();
}
