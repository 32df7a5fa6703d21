/* Condition variables time out on their own clock, may be freed right after a broadcast, and
 * work through the GLIBC_2.2.5 symbols, whose object is a single pointer. */
#include "case.h"

int old_wait(void **, pthread_mutex_t *);
int old_timedwait(void **, pthread_mutex_t *, const struct timespec *);
int old_signal(void **);
int old_broadcast(void **);
int old_destroy(void **);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5\n"
        ".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5\n"
        ".symver old_signal, pthread_cond_signal@GLIBC_2.2.5\n"
        ".symver old_broadcast, pthread_cond_broadcast@GLIBC_2.2.5\n"
        ".symver old_destroy, pthread_cond_destroy@GLIBC_2.2.5");

enum { N = 8 };
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond;
static struct {
    void *cond;
    char beyond[sizeof(pthread_cond_t)];
} old;
static atomic_int waiting;
static int tickets;

static void *waiter(void *use_old) {
    OK(pthread_mutex_lock(&lock));
    for (waiting++; tickets == 0;)
        OK(use_old ? old_wait(&old.cond, &lock) : pthread_cond_wait(&cond, &lock));
    tickets--;
    waiting--;
    OK(pthread_mutex_unlock(&lock));
    return NULL;
}

static void gather_and_lock(pthread_t *t, int use_old) {
    for (int i = 0; i < N; i++) t[i] = start(waiter, use_old);
    AWAIT(waiting == N, "the waiters did not come");
    OK(pthread_mutex_lock(&lock));
}

static void old_version(void) {
    pthread_t t[N];
    gather_and_lock(t, 1);
    tickets = 1;
    OK(old_signal(&old.cond));
    OK(pthread_mutex_unlock(&lock));
    AWAIT(waiting == N - 1, "the old signal woke nobody");
    OK(pthread_mutex_lock(&lock));
    struct timespec limit = after(CLOCK_REALTIME, 10);
    GIVES(old_timedwait(&old.cond, &lock, &limit), ETIMEDOUT);
    tickets = N - 1;
    OK(old_broadcast(&old.cond));
    OK(pthread_mutex_unlock(&lock));
    join_all(t, N);
    OK(old_destroy(&old.cond));
    for (int i = 0; i < COUNT(old.beyond); i++) CHECK(!old.beyond[i], "wrote past the old object");
}

static void new_version(clockid_t own, clockid_t other) {
    pthread_t t[N];
    pthread_condattr_t attr;
    OK(pthread_condattr_init(&attr));
    OK(pthread_condattr_setclock(&attr, own));
    OK(pthread_cond_init(&cond, &attr));
    gather_and_lock(t, 0);
    double began = now();
    struct timespec limit = after(own, 10);
    GIVES(pthread_cond_timedwait(&cond, &lock, &limit), ETIMEDOUT);
    limit = after(other, 10);
    GIVES(pthread_cond_clockwait(&cond, &lock, other, &limit), ETIMEDOUT);
    CHECK(now() - began >= 0.0199, "a wait ended early");
    GIVES(pthread_cond_timedwait(&cond, &lock, &(struct timespec){0, -1}), EINVAL);

    tickets = N;
    OK(pthread_cond_broadcast(&cond));
    OK(pthread_cond_destroy(&cond));
    memset(&cond, 0x55, sizeof cond);
    OK(pthread_mutex_unlock(&lock));
    join_all(t, N);
    for (size_t i = 0; i < sizeof cond; i++)
        CHECK(((char *)&cond)[i] == 0x55, "a waiter wrote to the destroyed object");
}

int main(void) {
    old_version();
    new_version(CLOCK_REALTIME, CLOCK_MONOTONIC);
    new_version(CLOCK_MONOTONIC, CLOCK_REALTIME);
    return pass();
}
