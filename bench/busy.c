/* Threads that are always runnable, so the scheduler has only to share out the CPUs. */
#include "bench/workloads.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

enum {
    COMPUTE_STEPS = 10000,
    LIVE_BLOCKS = 256,
    MAX_BLOCK_WORDS = 256, /* half the sizes miss glibc's thread cache and take an arena's lock */
};

static void keep_yielding(struct worker *self) {
    static __thread volatile size_t my_index;
    my_index = self->index;
    while (!stopping()) {
        SYSTEM(sched_yield());
        require(my_index == self->index, "a thread came back with another's thread-local data");
        worker_count(self, 1);
    }
}

void run_yield(void) {
    measure_team(keep_yielding);
}

static void keep_computing(struct worker *self) {
    while (!stopping()) {
        compute(COMPUTE_STEPS);
        worker_count(self, 1);
    }
}

void run_compute(void) {
    measure_team(keep_computing);
}

/* Each block starts with the address of the slot that owns it. */
static void churn(struct worker *self) {
    void **blocks[LIVE_BLOCKS] = {0};
    unsigned seed = self->index;
    while (!stopping()) {
        unsigned draw = rand_r(&seed);
        void ***slot = &blocks[draw % LIVE_BLOCKS];
        require(!*slot || **slot == slot, "malloc gave one block out twice");
        free(*slot);
        *slot = require_memory(malloc((1 + draw / LIVE_BLOCKS % MAX_BLOCK_WORDS) * sizeof(void *)));
        **slot = slot;
        worker_count(self, 1);
    }
    for (size_t i = 0; i < LIVE_BLOCKS; i++) free(blocks[i]);
}

void run_malloc(void) {
    measure_team(churn);
}

static FILE *stream;
static uint64_t lines_written; /* guarded by the stream's lock */

static ssize_t count_lines(void *cookie, const char *text, size_t length) {
    (void)cookie;
    for (const char *at = text; (at = memchr(at, '\n', text + length - at)); at++) lines_written++;
    return (ssize_t)length;
}

static void keep_printing(struct worker *self) {
    for (unsigned line = 0; !stopping(); line++) {
        SYSTEM(fprintf(stream, "thread %zu wrote line %u\n", self->index, line));
        worker_count(self, 1);
    }
}

void run_stdio(void) {
    stream = require_memory(fopencookie(NULL, "w", (cookie_io_functions_t){.write = count_lines}));
    uint64_t lines = measure_team(keep_printing);
    SYSTEM(fclose(stream));
    require(lines_written == lines, "a line was lost or repeated");
}
