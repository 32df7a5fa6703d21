/* Checks that end the run: a figure from a workload that went wrong is worthless. */
#ifndef WEFT_BENCH_REQUIRE_H
#define WEFT_BENCH_REQUIRE_H

#include <errno.h>
#include <error.h>
#include <stdbool.h>
#include <stdlib.h>

static inline void require_errno(bool holds, int code, const char *failure) {
    if (__builtin_expect(holds, true)) return;
    error(0, code, "%s", failure);
    exit(EXIT_FAILURE);
}

static inline void require(bool holds, const char *failure) {
    require_errno(holds, 0, failure);
}

static inline void require_zero(int code, const char *call) {
    require_errno(code == 0, code, call);
}

static inline long require_not_negative(long result, const char *call) {
    if (result < 0) require_errno(false, errno, call);
    return result;
}

/* For a call that returns an error number, and for one that returns -1 and sets errno. */
#define PTHREAD(call) require_zero(call, #call)
#define SYSTEM(call) require_not_negative(call, #call)

static inline void *require_memory(void *block) {
    require(block != NULL, "out of memory");
    return block;
}

#endif
