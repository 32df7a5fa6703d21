#include "runtime/mem/stack.h"
#include "runtime/mem/pages.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/resource.h>

#define SIZE (16 * WF_PAGE)

static bool readable(const char *address) {
    static int ends[2];
    char byte;
    if (!ends[1]) REQUIRE(pipe(ends) == 0);
    return write(ends[1], address, 1) == 1 && read(ends[0], &byte, 1) == 1;
}

static bool mapped(char *page) {
    return mincore(page, WF_PAGE, &(unsigned char){0}) == 0;
}

static char *descriptor_of(const struct wf_stack *stack) {
    return stack->base + stack->size - 2048;
}

/* Does with a stack what glibc and a thread do. */
static struct wf_stack *start(size_t size, size_t guard) {
    struct wf_stack *stack = wf_stack_get(random_below(3), size);
    REQUIRE(stack && stack->size == size);
    char *descriptor = descriptor_of(stack);
    for (int i = 0; i < 2048; i++) REQUIRE(descriptor[i] == 0);
    stack->wanted_guard = guard;
    REQUIRE(wf_stack_activate(stack, descriptor));
    memset(descriptor, 0xff, 2048);
    *(struct wf_stack **)(stack->base + guard) = stack;
    return stack;
}

static void require_guard(const struct wf_stack *stack) {
    size_t guard = stack->wanted_guard;
    REQUIRE(!guard || (!readable(stack->base) && !readable(stack->base + guard - 1)));
    REQUIRE(readable(stack->base + guard));
}

START_TEST(stacks_stay_apart_guarded_and_clean) {
    struct wf_stack *held[100] = {0};
    for (long step = 0; step < rounds(10000); step++) {
        struct wf_stack **slot = &held[random_below(wf_count(held))], *stack = *slot;
        if (!random_below(50)) wf_stacks_scavenge();
        if (!stack) {
            *slot = start(SIZE * (1 + 20 * random_below(3)), WF_PAGE * random_below(3));
            continue;
        }
        if (!random_below(8)) wf_stacks_expose((uintptr_t)stack->base, WF_PAGE, false);
        require_guard(stack);
        REQUIRE(*(struct wf_stack **)(stack->base + stack->wanted_guard) == stack);
        REQUIRE(wf_stack_find(stack->base + random_below(stack->size)) == stack);
        if (random_below(2)) wf_stack_trim(stack, stack->base + stack->size / 2, random_below(2));
        wf_stack_put(random_below(3), stack);
        REQUIRE(!wf_stack_find(stack->base));
        *slot = NULL;
    }
}

START_TEST(altered_stack_is_mapped_afresh) {
    struct wf_stack *stack = start(SIZE, WF_PAGE);
    char *middle = stack->base + SIZE / 2;
    wf_stacks_expose((uintptr_t)middle, WF_PAGE, false);
    ck_assert_int_eq(mprotect(middle, WF_PAGE, PROT_NONE), 0);
    wf_stack_put(0, stack);
    ck_assert_ptr_eq(wf_stack_get(0, SIZE), stack);
    ck_assert(readable(middle));
}

START_TEST(guard_survives_a_refused_mprotect) {
    char text[32] = {0};
    ck_assert_int_gt(read(open("/proc/sys/vm/max_map_count", O_RDONLY), text, sizeof text - 1), 0);
    size_t pages = (size_t)strtol(text, NULL, 10) + 2;
    wf_guards_crowd();
    start(SIZE, WF_PAGE);
    struct wf_stack *stack = start(SIZE, WF_PAGE);
    require_guard(stack);
    char *filler = wf_pages_map(pages * WF_PAGE);
    REQUIRE(filler);
    for (size_t i = 1; i < pages && !mprotect(filler + i * WF_PAGE, WF_PAGE, PROT_NONE);) i += 2;
    wf_stacks_expose((uintptr_t)stack->base, WF_PAGE, false);
    wf_pages_unmap(filler, pages * WF_PAGE);
    require_guard(stack);
}

START_TEST(scavenger_gives_back_only_what_is_idle) {
    struct wf_stack *ended = start(SIZE, 0), *running = start(SIZE, 0), *freed = start(2 * SIZE, 0);
    char *freed_base = freed->base;
    wf_stack_trim(ended, ended->base + SIZE / 2, true);
    wf_stack_put(0, freed);
    ck_assert(wf_stacks_idle && wf_stacks_scavenge() && mapped(freed_base));
    ck_assert(!wf_stacks_scavenge() && !mapped(freed_base));
    ck_assert(!*(void **)ended->base && *descriptor_of(ended));
    ck_assert_ptr_eq(*(void **)running->base, running);
}

START_TEST(settling_closes_free_stacks_at_once) {
    struct wf_stack *kept = start(SIZE, WF_PAGE), *freed = start(SIZE, WF_PAGE);
    REQUIRE(!readable(freed->base + SIZE + WF_PAGE)); /* the next slot */
    wf_stack_put(0, freed);
    wf_stacks_settle();
    ck_assert(readable(descriptor_of(kept)) && !readable(descriptor_of(freed)));
    ck_assert_ptr_eq(start(SIZE, 2 * WF_PAGE), freed);
    require_guard(freed);
}

START_TEST(guards_hold_in_a_crowd) {
    struct wf_stack *plain = start(SIZE, WF_PAGE), *closed = start(SIZE, WF_PAGE);
    wf_stack_put(0, closed);
    wf_stacks_settle();
    REQUIRE(wf_guards_crowd());
    wf_guard_compact(&plain->guard, plain->base);
    require_guard(plain);
    for (int i = 0; i < 300; i++) require_guard(start(SIZE, WF_PAGE * random_below(3)));
    wf_stacks_expose((uintptr_t)plain->base, WF_PAGE, false);
    require_guard(plain);
    ck_assert(!mprotect(plain->base, WF_PAGE, PROT_READ) && readable(plain->base));
}

START_TEST(stopping_unmaps_all_but_stacks_in_use) {
    struct wf_stack *kept = start(SIZE, 0), *freed = start(SIZE, 0);
    wf_stack_put(0, freed);
    wf_stacks_stop_pooling();
    ck_assert(mapped(kept->base) && !mapped(freed->base) && !mapped(freed->base + SIZE));
    ck_assert_ptr_null(wf_stack_get(0, SIZE));
    wf_stack_put(0, kept);
    ck_assert(!mapped(kept->base));
}

START_TEST(declines_odd_sizes_and_limited_address_space) {
    ck_assert(!wf_stack_get(0, 0) && !wf_stack_get(0, SIZE + 1) && !wf_stack_get(0, 1UL << 40));
    ck_assert(!wf_stack_find(NULL) && !wf_stack_find((void *)-1L));
    ck_assert_int_eq(setrlimit(RLIMIT_AS, &(struct rlimit){1UL << 32, RLIM_INFINITY}), 0);
    ck_assert_ptr_null(wf_stack_get(0, SIZE));
}

void stack_tests(TCase *tests) {
    tcase_add_test(tests, stacks_stay_apart_guarded_and_clean);
    tcase_add_test(tests, altered_stack_is_mapped_afresh);
    tcase_add_test(tests, guard_survives_a_refused_mprotect);
    tcase_add_test(tests, scavenger_gives_back_only_what_is_idle);
    tcase_add_test(tests, settling_closes_free_stacks_at_once);
    tcase_add_test(tests, guards_hold_in_a_crowd);
    tcase_add_test(tests, stopping_unmaps_all_but_stacks_in_use);
    tcase_add_test(tests, declines_odd_sizes_and_limited_address_space);
}
