/* Measures time.
 * Once all its threads are blocked, a process that has just been busy uses next to no
 * CPU time and is hardly ever woken: under 10 ms and 30 wake-ups in a second. */
#include "case.h"
#include <sys/resource.h>

enum { N = 16 };
static atomic_int ready;
static int fds[2];
static sem_t sem;

static void *worker(void *arg) {
    char c;
    spin(5);
    ready++;
    switch ((long)arg % 4) {
    case 0: MUST(read(fds[0], &c, 1)); break;
    case 1: MUST(poll(&(struct pollfd){fds[0], POLLIN, 0}, 1, -1)); break;
    case 2: MUST(sem_wait(&sem)); break;
    default: MUST(sem_timedwait(&sem, &(struct timespec){time(NULL) + 60, 0}));
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    struct rusage before, after;
    MUST(pipe(fds));
    sem_init(&sem, 0, 0);
    start_all(t, N, worker);
    AWAIT(ready == N, "only %d threads started", ready);
    nap(200);
    MUST(getrusage(RUSAGE_SELF, &before));
    double used = -seconds(CLOCK_PROCESS_CPUTIME_ID);
    nap(1000);
    used += seconds(CLOCK_PROCESS_CPUTIME_ID);
    MUST(getrusage(RUSAGE_SELF, &after));
    CHECK(used < 0.01, "used %.1f ms of CPU in an idle second", used * 1e3);
    long wakeups = after.ru_nvcsw - before.ru_nvcsw;
    CHECK(wakeups < 30, "woke %ld times in an idle second", wakeups);
    close(fds[1]);
    for (int i = 0; i < N; i++) sem_post(&sem);
    join_all(t, N);
    return pass();
}
