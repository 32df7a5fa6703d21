/* pthread_cancel ends a thread in read, pthread_cond_wait, sleep or (if asynchronous) a bare
 * loop and runs its cleanup handlers innermost first; while disabled, it waits. */
#include "case.h"

enum { READ, COND_WAIT, SLEEP, ASYNC, DISABLED, N };
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static atomic_int ready, sent, survived, cleaned[N];
static int fds[2];

static void outer(void *arg) {
    cleaned[(long)arg] = cleaned[(long)arg] * 10 + 2;
}
static void inner(void *arg) {
    if ((long)arg == COND_WAIT)
        CHECK(pthread_mutex_unlock(&lock) == 0, "cleanup ran without the mutex");
    nap(1);
    cleaned[(long)arg] = 1;
}

static void wait_forever(long how) {
    char c;
    if (how == COND_WAIT) pthread_mutex_lock(&lock);
    if (how == ASYNC) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    if (how == DISABLED) pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    ready++;
    if (how == READ) MUST(read(fds[0], &c, 1));
    if (how == SLEEP) sleep(60);
    if (how == COND_WAIT)
        for (;;) pthread_cond_wait(&cond, &lock);
    while (how == ASYNC && sent >= 0) {
    }
    if (how == DISABLED) {
        do CHECK(usleep(2000) == 0, "a disabled cancellation interrupted a sleep");
        while (!sent);
        survived = 1;
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
        pthread_testcancel();
    }
}

static void *worker(void *arg) {
    pthread_cleanup_push(outer, arg);
    pthread_cleanup_push(inner, arg);
    wait_forever((long)arg);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t t[N];
    char c;
    MUST(pipe(fds));
    start_all(t, N, worker);
    AWAIT(ready == N, "only %d threads started", ready);
    nap(30);
    for (int i = 0; i < N; i++) CHECK(pthread_cancel(t[i]) == 0, "pthread_cancel failed");
    nap(10);
    sent = 1;
    for (int i = 0; i < N; i++) {
        CHECK(join(t[i]) == PTHREAD_CANCELED, "thread %d was not cancelled", i);
        CHECK(cleaned[i] == 12, "thread %d ran cleanup handlers %d, not 12", i, cleaned[i]);
    }
    CHECK(survived, "a thread was cancelled while cancellation was disabled");
    CHECK(write(fds[1], "x", 1) == 1 && read(fds[0], &c, 1) == 1, "the pipe is no longer usable");
    return pass();
}
