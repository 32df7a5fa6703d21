/* What the test programs of weft.h share. The random ones take a seed as their argument. */
#ifndef WEFT_TESTS_API_EXPECT_H
#define WEFT_TESTS_API_EXPECT_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>

#define EXPECT(condition) ((condition) ? (void)0 : expectation_failed(__LINE__, #condition))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

static inline _Noreturn void expectation_failed(int line, const char *text) {
    fprintf(stderr, "line %d: not true: %s\n", line, text);
    _Exit(1);
}

static inline int below(unsigned *seed, int bound) {
    return rand_r(seed) / 16 % bound;
}

static inline void spawn(weft_waitgroup *group, void (*run)(void *), void *argument) {
    EXPECT(weft_waitgroup_go(group, run, argument) == 0);
}

#define AWAIT(condition)                                                                           \
    while (!(condition)) weft_sleep(100 * WEFT_MICROSECOND)

static inline int report_threads(void) {
    puts(weft_counter("gs") > 1 && weft_counter("switches") > 0 ? "ok: Gs" : "ok: native threads");
    return 0;
}

#endif
