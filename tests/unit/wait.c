/* The waiters here are not Gs, so no scheduler is needed. */
#include "tests/unit/unit.h"

#include "runtime/park/wait.h"

#include <pthread.h>

enum { WAITERS = 48, KEYS = 4 };

static struct wf_waiter waiters[WAITERS];
static long place[WAITERS]; /* the lowest is woken first; 0 while not queued */
static uintptr_t keys[KEYS] = {4, 8};

/* All keys but one share a bucket. */
static void set_up(void) {
    ck_assert(wf_wait_init());
    for (int i = 2; i < KEYS; i++)
        for (keys[i] = keys[i - 1] + 4; wf_bucket_of(keys[i]) != wf_bucket_of(keys[1]);)
            keys[i] += 4;
}

static long place_of(const struct wf_waiter *waiter, long step) {
    return (4L - waiter->priority) * (1L << 40) + (waiter->starving ? -step : step);
}

static int first_by_search(uintptr_t key, uint32_t bits) {
    int first = -1;
    for (int i = 0; i < WAITERS; i++)
        if (place[i] && waiters[i].key == key && waiters[i].bits & bits &&
            (first < 0 || place[i] < place[first]))
            first = i;
    return first;
}

static void wake_some(uintptr_t key) {
    int limit = (int)random_below(4), expected = 0;
    uint32_t bits = 1 + random_below(3);
    int woken = wf_wake(NULL, key, limit, bits);
    for (int i; expected < limit && (i = first_by_search(key, bits)) >= 0; expected++) {
        REQUIRE(waiters[i].outcome == WF_SIGNALLED && !wf_wait_withdraw(&waiters[i]));
        place[i] = 0;
    }
    REQUIRE(woken == expected);
}

START_TEST(wakes_by_key_bits_priority_and_arrival) {
    for (long step = 1; step < rounds(50000); step++) {
        uint32_t i = random_below(WAITERS), action = random_below(4);
        struct wf_waiter *waiter = &waiters[i];
        uintptr_t key = keys[random_below(KEYS)];
        if (!place[i]) {
            wf_wait_begin(waiter, NULL, key);
            waiter->bits = 1 + random_below(3);
            waiter->priority = random_below(4) ? 0 : (uint8_t)random_below(3);
            waiter->starving = !random_below(8);
            wf_wait_enqueue(waiter);
            wf_wait_commit(waiter);
            place[i] = place_of(waiter, step);
        } else if (action == 0) {
            REQUIRE(!waiter->outcome && wf_wait_withdraw(waiter));
            place[i] = 0;
        } else if (action == 1) {
            struct wf_bucket *from = waiter->bucket, *to = wf_bucket_of(key);
            wf_buckets_lock(from, to);
            wf_requeue_locked(waiter, key);
            wf_buckets_unlock(from, to);
            place[i] = place_of(waiter, step);
        } else {
            wake_some(key);
        }
        int first = first_by_search(key, WF_ANY_BITS);
        REQUIRE(wf_first_waiter_locked(wf_bucket_of(key), key) ==
                (first < 0 ? NULL : &waiters[first]));
    }
}

START_TEST(wait_ends_for_a_changed_word_or_a_deadline) {
    static uint32_t word = 1;
    ck_assert_int_eq(wf_wait_while(NULL, &word, 0, WF_NO_DEADLINE), WF_WOKEN);
    struct wf_deadline soon = wf_deadline_after(2 * WF_MS);
    ck_assert_int_eq(wf_wait_while(NULL, &word, 1, soon), WF_TIMED_OUT);
    ck_assert_int_ge(wf_now(), soon.at);
    ck_assert(!wf_may_have_waiters((uintptr_t)&word));
}

enum { TURNS = 4000 };
static uint32_t turn;

static void *take_turns(void *first) {
    for (uint32_t mine = (uint32_t)(uintptr_t)first; mine < TURNS; mine += 2) {
        while (wf_load(&turn) != mine) wf_wait_while(NULL, &turn, mine - 1, WF_NO_DEADLINE);
        wf_store(&turn, mine + 1);
        wf_wake_one(NULL, (uintptr_t)&turn);
    }
    return NULL;
}

START_TEST(two_tasks_lose_no_wake_up) {
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, take_turns, (void *)1), 0);
    take_turns(NULL);
    pthread_join(other, NULL);
    ck_assert_uint_eq(turn, TURNS);
}

void wait_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, wakes_by_key_bits_priority_and_arrival);
    tcase_add_test(tests, wait_ends_for_a_changed_word_or_a_deadline);
    tcase_add_test(tests, two_tasks_lose_no_wake_up);
}
