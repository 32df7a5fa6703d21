#include "runtime/base/lock.h"
#include "runtime/base/clock.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sys/resource.h>

enum { WAITERS = 3, HOLD_MS = 200 };

static struct wf_lock lock;
static long count;

static void *count_wake_ups(void *unused) {
    (void)unused;
    struct rusage usage;
    wf_lock(&lock, WF_RANK_G);
    count++;
    wf_unlock(&lock, WF_RANK_G);
    getrusage(RUSAGE_THREAD, &usage);
    return (void *)usage.ru_nvcsw;
}

/* A CPU that is woken all the time never takes over the holder, which may be waiting for one. */
START_TEST(waiters_sleep_while_the_holder_is_away) {
    pthread_t waiters[WAITERS];
    wf_lock(&lock, WF_RANK_G);
    int64_t began = wf_now();
    for (int i = 0; i < WAITERS; i++) pthread_create(&waiters[i], NULL, count_wake_ups, NULL);
    nanosleep(&(struct timespec){0, HOLD_MS * WF_MS}, NULL);
    ck_assert_int_eq(count, 0);
    wf_unlock(&lock, WF_RANK_G);
    for (int i = 0; i < WAITERS; i++) {
        void *wake_ups;
        pthread_join(waiters[i], &wake_ups);
        ck_assert_int_lt((long)wake_ups, (wf_now() - began) / WF_MS);
    }
    ck_assert_int_eq(count, WAITERS);
}

void lock_tests(TCase *tests) {
    tcase_add_test(tests, waiters_sleep_while_the_holder_is_away);
}
