#include "runtime/core/heap.h"
#include "tests/unit/unit.h"

#include <sys/resource.h>

enum { TIMERS = 1500 };

static struct wf_heap heap;
static struct wf_timer timers[TIMERS];
static int64_t due[TIMERS]; /* 0 while not in the heap */

static int64_t earliest_by_search(void) {
    int64_t earliest = WF_NEVER;
    for (int i = 0; i < TIMERS; i++)
        if (due[i]) earliest = wf_min(earliest, due[i]);
    return earliest;
}

START_TEST(agrees_with_a_linear_search) {
    for (long step = 0; step < rounds(30000); step++) {
        uint32_t i = random_below(TIMERS);
        if (!due[i]) {
            REQUIRE(wf_heap_add(&heap, &timers[i], due[i] = 1 + random_below(2000)));
        } else if (random_below(2)) {
            wf_heap_remove(&heap, &timers[i]);
            due[i] = 0;
        } else {
            int64_t now = random_below(1000), earliest = earliest_by_search();
            struct wf_timer *timer = wf_heap_pop_due(&heap, now);
            REQUIRE(timer ? due[timer - timers] == earliest && earliest <= now : earliest > now);
            if (timer) due[i = (uint32_t)(timer - timers)] = 0;
        }
        REQUIRE(!timers[i].position == !due[i]);
        REQUIRE(wf_heap_earliest(&heap) == earliest_by_search());
    }
}

START_TEST(stays_whole_when_it_cannot_grow) {
    ck_assert(wf_heap_add(&heap, &timers[0], TIMERS));
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}), 0);
    int count = 1;
    while (count < TIMERS && wf_heap_add(&heap, &timers[count], TIMERS - count)) count++;
    setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    ck_assert(count < TIMERS && !timers[count].position);
    while (count--) REQUIRE(wf_heap_pop_due(&heap, TIMERS) == &timers[count]);
    ck_assert_int_eq(wf_heap_earliest(&heap), WF_NEVER);
}

void heap_tests(TCase *tests) {
    tcase_add_test(tests, agrees_with_a_linear_search);
    tcase_add_test(tests, stays_whole_when_it_cannot_grow);
}
