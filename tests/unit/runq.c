#include "runtime/core/runq.h"
#include "runtime/core/types.h"
#include "tests/unit/unit.h"

#include <pthread.h>

/* The queue never looks inside a G, so a number will do for one. */
#define G(number) ((struct wf_g *)(uintptr_t)(number))
#define NEAR_WRAP (UINT32_MAX - 100)
#define NEW_RING ((struct wf_g *[WF_RUNQ_SIZE]){0})

static struct wf_runq queue = {NEW_RING, .head = NEAR_WRAP, .tail = NEAR_WRAP};
static struct wf_runq thief = {.ring = NEW_RING};

START_TEST(ring_is_bounded_and_first_in_first_out) {
    long in = 1, out = 1;
    for (long step = 0; step < rounds(WF_RUNQ_SIZE * 16L); step++) {
        bool filling = step / (WF_RUNQ_SIZE * 4L) % 2 == 0;
        if (random_below(4) < (filling ? 3 : 1)) {
            bool room = in - out < WF_RUNQ_SIZE;
            REQUIRE(wf_runq_put(&queue, G(in)) == room);
            in += room;
        } else {
            REQUIRE(wf_runq_peek(&queue) == (in > out ? G(out) : NULL));
            REQUIRE(wf_runq_get(&queue) == (in > out ? G(out++) : NULL));
        }
        REQUIRE(wf_runq_length(&queue) == in - out);
    }
}

START_TEST(runnext_comes_first_and_is_stolen_last) {
    ck_assert_ptr_null(wf_runq_swap_next(&queue, G(1)));
    ck_assert_ptr_eq(wf_runq_swap_next(&queue, G(2)), G(1));
    wf_runq_put(&queue, G(3));
    ck_assert_ptr_eq(wf_runq_peek(&queue), G(2));
    ck_assert_ptr_eq(wf_runq_steal(&thief, &queue), G(3));
    ck_assert_ptr_eq(wf_runq_steal(&thief, &queue), G(2));
    ck_assert_ptr_null(wf_runq_steal(&thief, &queue));
    ck_assert(!wf_runq_has_work(&queue) && !wf_runq_has_work(&thief));
}

START_TEST(thief_takes_the_older_half) {
    for (long count = 1; count <= WF_RUNQ_SIZE; count = count < 256 ? count + 1 : count * 2) {
        long half = (count + 1) / 2;
        for (long i = 1; i <= count; i++) wf_runq_put(&queue, G(i));
        REQUIRE(wf_runq_steal(&thief, &queue) == G(half));
        for (long i = 1; i < half; i++) REQUIRE(wf_runq_get(&thief) == G(i));
        for (long i = half + 1; i <= count; i++) REQUIRE(wf_runq_get(&queue) == G(i));
        REQUIRE(!wf_runq_has_work(&queue) && !wf_runq_has_work(&thief));
    }
}

enum { RACED = 500000 };
static uint8_t times_taken[RACED + 1];
static bool finished;

static void take(struct wf_g *g) {
    if (g) wf_add(&times_taken[(uintptr_t)g], 1);
}

static void *steal_until_finished(void *unused) {
    struct wf_runq own = {.ring = NEW_RING};
    while (!wf_load(&finished) || wf_runq_has_work(&queue))
        for (struct wf_g *g = wf_runq_steal(&own, &queue); g; g = wf_runq_get(&own)) take(g);
    return unused;
}

START_TEST(each_g_is_taken_once_among_thieves) {
    pthread_t thieves[2];
    for (size_t i = 0; i < wf_count(thieves); i++)
        ck_assert_int_eq(pthread_create(&thieves[i], NULL, steal_until_finished, NULL), 0);
    for (long i = 1; i <= RACED; i++) {
        struct wf_g *g = random_below(2) ? wf_runq_swap_next(&queue, G(i)) : G(i);
        while (g && !wf_runq_put(&queue, g)) take(wf_runq_get(&queue));
        if (!random_below(3)) take(wf_runq_get(&queue));
    }
    wf_store_fenced(&finished, true);
    for (size_t i = 0; i < wf_count(thieves); i++) pthread_join(thieves[i], NULL);
    for (long i = 1; i <= RACED; i++) REQUIRE(times_taken[i] == 1);
}

void runq_tests(TCase *tests) {
    tcase_add_test(tests, ring_is_bounded_and_first_in_first_out);
    tcase_add_test(tests, runnext_comes_first_and_is_stolen_last);
    tcase_add_test(tests, thief_takes_the_older_half);
    tcase_add_test(tests, each_g_is_taken_once_among_thieves);
}
