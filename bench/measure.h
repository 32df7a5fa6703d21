/* The measuring harness.
 *
 * A workload runs for a time, not for a count, because an operation can be a hundred times slower
 * in one mode than in another. Its threads start, warm up, and then a window opens; only what
 * happens inside the window is reported. Creating and ending the threads stays outside it.
 */
#ifndef WEFT_BENCH_MEASURE_H
#define WEFT_BENCH_MEASURE_H

#include "bench/require.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdint.h>

/* Two lines, as x86 prefetches them in pairs. */
#define CACHE_ALIGNED __attribute__((aligned(128)))

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

/* No writes once a workload has begun. */
extern struct settings {
    size_t threads;
    size_t cpus;
    double seconds; /* the window's length */
} settings;

/* One thread's tally. Only that thread writes it. */
struct worker {
    size_t index;
    _Atomic uint64_t operations; /* relaxed: the harness reads a progress figure, nothing more */
    double *latencies;
    size_t latency_count, latency_capacity;
} CACHE_ALIGNED;

enum phase { WARMING, MEASURING, STOPPING };

/* Relaxed: it orders no data, and a late sight of it adds one operation. */
extern struct shared_phase { _Atomic enum phase now; } CACHE_ALIGNED phase;

static inline bool stopping(void) {
    return atomic_load_explicit(&phase.now, memory_order_relaxed) == STOPPING;
}

static inline uint64_t worker_operations(const struct worker *worker) {
    return atomic_load_explicit(&worker->operations, memory_order_relaxed);
}

static inline void worker_count(struct worker *self, uint64_t operations) {
    atomic_store_explicit(&self->operations, worker_operations(self) + operations,
                          memory_order_relaxed);
}

/* Counts one operation and keeps its latency for the percentiles. */
void worker_count_latency(struct worker *self, int64_t ns);

/* Runs body on settings.threads threads, each of which returns soon after stopping(). Returns the
 * operations of the whole run, for the caller's check.
 */
uint64_t measure_team(void (*body)(struct worker *));

/* Calls step on this thread until the time is up. A step outlasts a clock reading by far. */
void measure_steps(void (*step)(struct worker *));

/* For a workload whose figure is not a time for each operation, and for figures on the side. */
void measure_set_value(double value);
void measure_set_detail(const char *name, double value);

/* The result so far, in the form of cli/bench_protocol.h. */
json_t *measure_result(void);

/* Zeroed and cache-aligned. */
void *allocate_array(size_t count, size_t size);
int64_t now_ns(void);
void sleep_ns(int64_t ns);

/* Arithmetic without calls or memory traffic, about a cycle a step, with a checked result. */
void compute(uint64_t steps);

#endif
