/* C11 threads, which glibc builds without calling pthread_create by name, run with their
 * mutexes, conditions, timeouts, once flags and thread-specific storage. */
#include "case.h"
#include <threads.h>

enum { N = 8, ROUNDS = 200 };
static mtx_t lock;
static cnd_t changed;
static tss_t key;
static once_flag once = ONCE_FLAG_INIT;
static atomic_int initialised, destructed;
static int turn;

static void initialise(void) {
    nap(10);
    initialised++;
}
static void destruct(void *value) {
    destructed++;
}

static int take_turns(void *arg) {
    witness();
    call_once(&once, initialise);
    GIVES(initialised, 1);
    OK(tss_set(key, &arg));
    for (int round = 0; round < ROUNDS; round++) {
        OK(mtx_lock(&lock));
        while (turn % N != (long)arg) OK(cnd_wait(&changed, &lock));
        turn++;
        OK(cnd_broadcast(&changed));
        OK(mtx_unlock(&lock));
    }
    CHECK(tss_get(key) == &arg, "thread-specific storage changed");
    thrd_exit((long)arg);
}

static int time_out(void *arg) {
    struct timespec limit = after(CLOCK_REALTIME, 10);
    GIVES(mtx_trylock(&lock), thrd_busy);
    return mtx_timedlock(&lock, &limit);
}

int main(void) {
    thrd_t t[N];
    int result;
    OK(mtx_init(&lock, mtx_timed));
    OK(cnd_init(&changed));
    OK(tss_create(&key, destruct));
    for (long i = 0; i < N; i++) OK(thrd_create(&t[i], take_turns, (void *)i));
    for (int i = 0; i < N; i++) {
        OK(thrd_join(t[i], &result));
        GIVES(result, i);
    }
    CHECK(turn == N * ROUNDS && destructed == N, "%d turns, %d destructors", turn, destructed);

    OK(mtx_lock(&lock));
    OK(thrd_create(&t[0], time_out, NULL));
    OK(thrd_join(t[0], &result));
    GIVES(result, thrd_timedout);
    struct timespec limit = after(CLOCK_REALTIME, 10);
    GIVES(cnd_timedwait(&changed, &lock, &limit), thrd_timedout);
    OK(mtx_unlock(&lock));
    return pass();
}
