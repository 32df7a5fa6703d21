/* What the unit tests share. Check runs each test in a process of its own. */
#ifndef WF_TESTS_UNIT_H
#define WF_TESTS_UNIT_H

#include "runtime/base/base.h"

#include <check.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ck_assert makes a system call even when it passes, which is too slow for inner loops. */
#define REQUIRE(condition) ((condition) ? (void)0 : (void)ck_abort_msg("%s", #condition))

/* Seeded by TEST_SEED. */
uint64_t random_bits(void);

static inline uint32_t random_below(uint64_t limit) {
    return (uint32_t)(random_bits() % limit);
}

/* `quick` times TEST_SCALE: how often a property test should go round. */
long rounds(long quick);

/* Joins random words from a list that ends with NULL, and a few random bytes other than zero. */
void random_text(char *text, size_t size, const char *const *words);

/* Executable memory that ends at an inaccessible page. `size` is a multiple of the page size. */
uint8_t *fenced_pages(size_t size);

void clock_tests(TCase *tests);
void lock_tests(TCase *tests);
void cpus_tests(TCase *tests), function_tests(TCase *tests), heap_tests(TCase *tests);
void plan_tests(TCase *tests), runq_tests(TCase *tests), stack_tests(TCase *tests);
void text_tests(TCase *tests), wait_tests(TCase *tests);

#endif
