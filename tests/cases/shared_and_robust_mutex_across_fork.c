/* A process-shared mutex excludes and wakes threads of two processes. A robust one reports
 * EOWNERDEAD to its waiter when the owning thread returns or the owning process is killed. */
#include "case.h"
#include <sys/mman.h>

enum { N = 4, ROUNDS = 200 };
static struct {
    pthread_mutex_t plain, robust;
    sem_t held;
    long total;
} * s;

static void *add(void *arg) {
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(pthread_mutex_lock(&s->plain) == 0, "locking the shared mutex failed");
        long seen = s->total;
        if (i % 40 == 0) nap(1);
        s->total = seen + 1;
        pthread_mutex_unlock(&s->plain);
    }
    return NULL;
}

static void *die_holding(void *whole_process) {
    CHECK(pthread_mutex_lock(&s->robust) == 0, "locking the robust mutex failed");
    sem_post(&s->held);
    nap(30);
    if (whole_process) kill(getpid(), SIGKILL);
    return NULL;
}

static void recover(const char *owner) {
    MUST(sem_wait(&s->held));
    int err = pthread_mutex_lock(&s->robust);
    CHECK(err == EOWNERDEAD, "after the owning %s died, lock returned %d", owner, err);
    CHECK(!pthread_mutex_consistent(&s->robust) && !pthread_mutex_unlock(&s->robust),
          "recovery failed");
}

int main(void) {
    pthread_t t[N];
    pthread_mutexattr_t attr;
    pid_t pid;
    s = mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(s != MAP_FAILED, "mmap: %m");
    sem_init(&s->held, 1, 0);
    pthread_mutexattr_init(&attr);
    pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&s->plain, &attr);
    pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&s->robust, &attr) == ENOTSUP) skip("needs robust futexes");
    t[0] = start(die_holding, 0);
    recover("thread");
    join(t[0]);

    MUST(pid = fork());
    start_all(t, N, add);
    join_all(t, N);
    if (pid == 0) join(start(die_holding, 1)), _exit(1);
    recover("process");
    CHECK(reap(pid) == 128 + SIGKILL, "the child ended some other way");
    CHECK(s->total == 2 * N * ROUNDS, "the total is %ld, not %d", s->total, 2 * N * ROUNDS);
    return pass();
}
