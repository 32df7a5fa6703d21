/* Process-shared mutexes (plain, error-checking, priority-inheriting, robust), conditions, rwlocks,
 * semaphores and barriers work with a separate program, whether or not that has the preload. */
#include "case.h"
#include <spawn.h>
#include <sys/mman.h>

enum { PER_SIDE = 2, ALL = 2 * PER_SIDE, KINDS = 4, ROUNDS = 100, MEMORY_FD = 100 };
static struct {
    pthread_mutex_t locks[KINDS];
    pthread_cond_t cond;
    pthread_rwlock_t rwlock;
    pthread_barrier_t barrier;
    sem_t sem;
    int turn, under_rwlock, under_sem;
} * s;

static void add_slowly(int *counter) {
    int seen = *counter;
    if (seen % 50 == 0) nap(1);
    *counter = seen + 1;
}

static void *worker(void *i) {
    for (int kind = 0; kind < KINDS; kind++) {
        pthread_barrier_wait(&s->barrier);
        for (int round = 0; round < ROUNDS; round++) {
            OK(pthread_mutex_lock(&s->locks[kind]));
            while (s->turn % ALL != (long)i) OK(pthread_cond_wait(&s->cond, &s->locks[kind]));
            add_slowly(&s->turn);
            OK(pthread_cond_broadcast(&s->cond));
            OK(pthread_mutex_unlock(&s->locks[kind]));
            OK(pthread_rwlock_wrlock(&s->rwlock));
            add_slowly(&s->under_rwlock);
            OK(pthread_rwlock_unlock(&s->rwlock));
            MUST(sem_wait(&s->sem));
            add_slowly(&s->under_sem);
            MUST(sem_post(&s->sem));
        }
    }
    return NULL;
}

static void run_side(int side) {
    pthread_t t[PER_SIDE];
    for (int i = 0; i < PER_SIDE; i++) t[i] = start(worker, 2 * i + side);
    join_all(t, PER_SIDE);
}

static void init_objects(void) {
    const int shared = PTHREAD_PROCESS_SHARED;
    pthread_condattr_t cond;
    pthread_rwlockattr_t rwlock;
    pthread_barrierattr_t barrier;
    memset(s, 0, sizeof *s);
    init_mutex(&s->locks[0], PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, shared, 0);
    init_mutex(&s->locks[1], PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, shared, 0);
    init_mutex(&s->locks[2], PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_INHERIT, shared, 0);
    init_mutex(&s->locks[3], PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_INHERIT, shared,
               PTHREAD_MUTEX_ROBUST);
    OK(pthread_condattr_init(&cond) || pthread_condattr_setpshared(&cond, shared));
    OK(pthread_cond_init(&s->cond, &cond));
    OK(pthread_rwlockattr_init(&rwlock) || pthread_rwlockattr_setpshared(&rwlock, shared));
    OK(pthread_rwlock_init(&s->rwlock, &rwlock));
    OK(pthread_barrierattr_init(&barrier) || pthread_barrierattr_setpshared(&barrier, shared));
    OK(pthread_barrier_init(&s->barrier, &barrier, ALL));
    MUST(sem_init(&s->sem, 1, 1));
}

int main(int argc, char **argv) {
    int is_peer = argc > 1;
    if (!is_peer) {
        MUST(dup2(memfd_create("objects", 0), MEMORY_FD));
        MUST(ftruncate(MEMORY_FD, sizeof *s));
    }
    s = mmap(NULL, sizeof *s, PROT_READ | PROT_WRITE, MAP_SHARED, MEMORY_FD, 0);
    CHECK(s != MAP_FAILED, "mmap: %m");
    if (is_peer) {
        run_side(1);
        return 0;
    }
    for (int native_peer = 0; native_peer < 2; native_peer++) {
        char *peer_argv[] = {argv[0], "peer", NULL}, *empty[] = {NULL};
        pid_t pid;
        init_objects();
        OK(posix_spawn(&pid, argv[0], NULL, NULL, peer_argv, native_peer ? empty : environ));
        run_side(0);
        GIVES(reap(pid), 0);
        int total = ALL * KINDS * ROUNDS;
        CHECK(s->turn == total && s->under_rwlock == total && s->under_sem == total,
              "counted %d, %d and %d, not %d", s->turn, s->under_rwlock, s->under_sem, total);
    }
    return pass();
}
