/* Ten thousand threads can wait on one condition variable, under weft on at most Ps + 4 kernel
 * threads, and a broadcast wakes each of them once. */
#include "case.h"

enum { N = 10000 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static atomic_int waiting;
static int released, woken;

static void *waiter(void *arg) {
    OK(pthread_mutex_lock(&lock));
    for (waiting++; !released;) OK(pthread_cond_wait(&cond, &lock));
    woken++;
    OK(pthread_mutex_unlock(&lock));
    return NULL;
}

int main(void) {
    static pthread_t t[N];
    start_all(t, N, waiter);
    AWAIT(waiting == N, "only %d threads came to wait", waiting);
    expect_few_kernel_threads();
    OK(pthread_mutex_lock(&lock));
    released = 1;
    OK(pthread_cond_broadcast(&cond));
    OK(pthread_mutex_unlock(&lock));
    join_all(t, N);
    CHECK(woken == N, "%d of %d threads woke", woken, N);
    return pass();
}
