/* The addresses and values of errno and of a __thread variable belong to one
 * thread and never change, however often it blocks, yields or is preempted. */
#include "case.h"

enum { N = 24 };
static __thread long mine = -1;
static int *errno_at[N];
static pthread_barrier_t barrier;

/* Called through volatile pointers so that the compiler cannot reuse a result. */
static int *find_errno(void) {
    return &errno;
}
static long *find_mine(void) {
    return &mine;
}
static int *(*volatile errno_now)(void) = find_errno;
static long *(*volatile mine_now)(void) = find_mine;

static void *worker(void *arg) {
    long id = (long)arg;
    volatile int *err = errno_at[id] = errno_now();
    volatile long *var = mine_now();
    pthread_t self = pthread_self();
    CHECK(*var == -1, "a new thread's variable starts as %ld", *var);
    *var = id;
    for (int round = 0; round < 24; round++) {
        *err = 1000 + id;
        if (round % 4 == 0) pthread_barrier_wait(&barrier);
        if (round % 4 == 1) sched_yield();
        if (round % 4 == 2) usleep(200);
        if (round % 4 == 3) spin(round == 3 ? 25 : 0.1);
        CHECK(errno_now() == err && mine_now() == var, "TLS moved in round %d", round);
        CHECK(*err == 1000 + id, "thread %ld has errno %d", id, *err);
        CHECK(*var == id, "thread %ld has the variable of thread %ld", id, *var);
        CHECK(pthread_equal(self, pthread_self()), "pthread_self changed");
        CHECK(close(-1) == -1 && *err == EBADF, "close(-1) left errno %d", *err);
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    pthread_barrier_init(&barrier, NULL, N);
    start_all(t, N, worker);
    join_all(t, N);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < i; j++)
            CHECK(errno_at[i] != errno_at[j], "threads %d and %d share errno", i, j);
    return pass();
}
