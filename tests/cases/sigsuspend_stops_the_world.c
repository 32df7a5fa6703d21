/* A collector can stop every thread, busy or blocked, with a signal whose handler waits
 * in sigsuspend. The handler runs on the thread's own stack, and nothing moves until resumed. */
#include "case.h"

enum { N = 9 };
static atomic_long steps[N];
static atomic_int ready, done, stopped;
static __thread char *stack_top;
static sem_t ack, never;

static void on_resume(int sig) {}
static void on_stop(int sig) {
    int saved = errno;
    sigset_t set;
    CHECK((char *)&set < stack_top && (char *)&set > stack_top - (1 << 20),
          "handler on a foreign stack");
    sigfillset(&set);
    sigdelset(&set, SIGUSR2);
    sem_post(&ack);
    do CHECK(sigsuspend(&set) < 0 && errno == EINTR, "sigsuspend: %m");
    while (stopped);
    sem_post(&ack);
    errno = saved;
}

static void *worker(void *arg) {
    long id = (long)arg;
    stack_top = __builtin_frame_address(0);
    for (ready++; !done; steps[id]++) {
        if (id % 3 == 1) nap(1);
        if (id % 3 == 2) sem_wait(&never);
    }
    return NULL;
}

static void signal_all(pthread_t *t, int sig) {
    for (int i = 0; i < N; i++) CHECK(pthread_kill(t[i], sig) == 0, "pthread_kill failed");
    for (int i = 0; i < N; i++) MUST(sem_wait(&ack));
}

int main(void) {
    pthread_t t[N];
    long before[N];
    sem_init(&ack, 0, 0);
    sem_init(&never, 0, 0);
    handle(SIGUSR1, on_stop, SA_RESTART);
    handle(SIGUSR2, on_resume, SA_RESTART);
    mask(SIG_SETMASK, SIGUSR2); /* taken only inside sigsuspend */
    start_all(t, N, worker);
    AWAIT(ready == N, "only %d threads started", ready);
    for (int round = 0; round < 10; round++, nap(2)) {
        stopped = 1;
        signal_all(t, SIGUSR1);
        for (int i = 0; i < N; i++) before[i] = steps[i];
        nap(5);
        for (int i = 0; i < N; i++) CHECK(steps[i] == before[i], "thread %d ran while stopped", i);
        stopped = 0;
        signal_all(t, SIGUSR2);
    }
    done = 1;
    for (int i = 0; i < N; i++) sem_post(&never);
    join_all(t, N);
    return pass();
}
