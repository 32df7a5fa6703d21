#include "runtime/base/clock.h"
#include "tests/unit/unit.h"

#define PAUSE_NS (20 * WF_MS)

static void pause_and_check(void) {
    nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    wf_stamps_check();
}

static void set_up(void) {
    wf_stamp_calibrate_begin();
    nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    wf_stamp_calibrate_end();
    wf_stamps_check();
}

START_TEST(steady_counter_is_kept) {
    pause_and_check();
    ck_assert_uint_ne(wf_stamp_scale, 0);
}

/* To weft, a wrong scale is a counter that runs at another speed. */
START_TEST(unsteady_counter_is_given_up) {
    wf_stamp_scale = _i ? wf_stamp_scale * 5 / 4 : wf_stamp_scale * 3 / 4;
    int64_t wrong = wf_stamp();
    pause_and_check();
    int64_t first = wf_stamp(), began = wf_now();
    ck_assert_int_gt(first, wrong);
    pause_and_check();
    int64_t ended = wf_now(), passed = wf_stamp() - first;
    ck_assert_uint_eq(wf_stamp_scale, 0);
    ck_assert_int_ge(passed, ended - began);
}

void clock_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, steady_counter_is_kept);
    tcase_add_loop_test(tests, unsteady_counter_is_given_up, 0, 2);
}
