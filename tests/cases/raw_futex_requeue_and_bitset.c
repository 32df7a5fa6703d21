/* The futex system call, used directly, compares, times out, requeues and wakes by
 * bitset as documented, and reports exactly how many threads it moved or woke. */
#include "case.h"
#include <limits.h>
#include <linux/futex.h>

enum { N = 8 };
static int first, second;
static atomic_int woken[2];

static long futex(int *word, int op, int value, const void *fourth, int *word2, int value3) {
    return syscall(SYS_futex, word, op | FUTEX_PRIVATE_FLAG, value, fourth, word2, value3);
}

static void *waiter(void *arg) {
    int group = (long)arg % 2;
    CHECK(futex(&first, FUTEX_WAIT_BITSET, 0, NULL, NULL, 1 << group) == 0,
          "FUTEX_WAIT_BITSET: %m");
    woken[group]++;
    return NULL;
}

int main(void) {
    pthread_t t[N];
    struct timespec time = {0, 20000000};
    void *all = (void *)(long)INT_MAX;
    long moved = 0, n;
    CHECK(futex(&first, FUTEX_WAIT, 1, NULL, NULL, 0) < 0 && errno == EAGAIN,
          "no EAGAIN for a stale value");
    double began = now();
    CHECK(futex(&first, FUTEX_WAIT, 0, &time, NULL, 0) < 0 && errno == ETIMEDOUT,
          "relative timeout: %m");
    CHECK(now() - began >= 0.02, "the timeout came early");
    clock_gettime(CLOCK_REALTIME, &time);
    n = futex(&first, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, &time, NULL,
              FUTEX_BITSET_MATCH_ANY);
    CHECK(n < 0 && errno == ETIMEDOUT, "absolute timeout: %m");

    start_all(t, N, waiter);
    CHECK(futex(&first, FUTEX_CMP_REQUEUE, 0, all, &second, 1) < 0 && errno == EAGAIN,
          "requeue did not compare");
    for (began = now(); moved < N; moved += n, nap(1)) {
        MUST(n = futex(&first, FUTEX_CMP_REQUEUE, 0, all, &second, 0));
        CHECK(now() - began < 10, "only %ld waiters could be requeued", moved);
    }
    CHECK(moved == N && woken[0] + woken[1] == 0, "requeue moved %ld waiters or woke some", moved);
    CHECK(futex(&first, FUTEX_WAKE, INT_MAX, NULL, NULL, 0) == 0,
          "waiters remain on the first word");
    CHECK((n = futex(&second, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, 2)) == N / 2,
          "the bitset woke %ld", n);
    AWAIT(woken[1] == N / 2, "the woken threads did not run");
    nap(10);
    CHECK(woken[0] == 0, "a waiter with another bit woke");
    CHECK((n = futex(&second, FUTEX_WAKE, 1, NULL, NULL, 0)) == 1, "waking one woke %ld", n);
    CHECK((n = futex(&second, FUTEX_WAKE, INT_MAX, NULL, NULL, 0)) == N / 2 - 1,
          "waking the rest woke %ld", n);
    join_all(t, N);
    return pass();
}
