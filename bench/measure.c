#include "bench/measure.h"

#include "cli/stats.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

enum {
    WARM_UP_DIVISOR = 4, /* the warm-up lasts a quarter of the window */
    WARM_UP_PARTS = 8,
    MIN_OPERATIONS = 10, /* a window stays open until it has seen these */
};

static const char *const COUNTERS[] = {"traps", "switches", "steals", "preemptions",
                                       "global_locks"};
enum { COUNTER_COUNT = sizeof COUNTERS / sizeof *COUNTERS };

struct snapshot {
    int64_t ns;
    uint64_t operations;
    long counters[COUNTER_COUNT]; /* -1 where there is none */
};

struct settings settings;
struct shared_phase phase;

/* The main thread writes these, before it starts any worker. */
static struct worker *workers;
static size_t worker_total;
static void (*team_body)(struct worker *);
static pthread_barrier_t team_ready;
static long (*weft_counter)(const char *);

int64_t now_ns(void) {
    struct timespec now;
    SYSTEM(clock_gettime(CLOCK_MONOTONIC, &now));
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void sleep_ns(int64_t ns) {
    struct timespec length = {ns / NS_PER_S, ns % NS_PER_S};
    SYSTEM(nanosleep(&length, NULL));
}

void compute(uint64_t steps) {
    uint64_t sum = 0;
    for (uint64_t i = 0; i < steps; i++) {
        sum += i;
        __asm__ volatile("" : "+r"(sum)); /* or the compiler finds the formula below */
    }
    require(sum == steps * (steps - 1) / 2, "a computation gave a wrong sum");
}

void *allocate_array(size_t count, size_t size) {
    void *array;
    PTHREAD(posix_memalign(&array, _Alignof(struct worker), count * size));
    return memset(array, 0, count * size);
}

void worker_count_latency(struct worker *self, int64_t ns) {
    if (atomic_load_explicit(&phase.now, memory_order_relaxed) == MEASURING) {
        if (self->latency_count == self->latency_capacity) {
            self->latency_capacity = 2 * self->latency_capacity + 64;
            self->latencies = require_memory(
                reallocarray(self->latencies, self->latency_capacity, sizeof(double)));
        }
        self->latencies[self->latency_count++] = (double)ns;
    }
    worker_count(self, 1);
}

json_t *measure_result(void) {
    static json_t *result;
    if (!result) result = json_object();
    return result;
}

static void set_in_section(const char *section, const char *name, double value) {
    json_object_update_recursive(measure_result(), json_pack("{s{sf}}", section, name, value));
}

void measure_set_value(double value) {
    json_object_set_new(measure_result(), "value", json_real(value));
}

void measure_set_detail(const char *name, double value) {
    set_in_section("details", name, value);
}

static void make_workers(size_t count) {
    weft_counter = (long (*)(const char *))dlsym(RTLD_DEFAULT, "weft_counter");
    workers = allocate_array(count, sizeof *workers);
    worker_total = count;
    for (size_t i = 0; i < count; i++) workers[i].index = i;
}

static uint64_t total_operations(void) {
    uint64_t total = 0;
    for (size_t i = 0; i < worker_total; i++) total += worker_operations(&workers[i]);
    return total;
}

static struct snapshot take_snapshot(void) {
    struct snapshot snapshot;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        snapshot.counters[i] = weft_counter ? weft_counter(COUNTERS[i]) : -1;
    snapshot.operations = total_operations();
    snapshot.ns = now_ns();
    return snapshot;
}

/* pass_time returns once the workload has run for at least that many nanoseconds. */
static void measure_window(void (*pass_time)(int64_t)) {
    int64_t window_ns = (int64_t)(settings.seconds * NS_PER_S);
    /* In parts, since weft rewrites a system call only once it has been made a few times. */
    for (int part = 0; part < WARM_UP_PARTS; part++)
        pass_time(window_ns / WARM_UP_DIVISOR / WARM_UP_PARTS);

    atomic_store_explicit(&phase.now, MEASURING, memory_order_relaxed);
    struct snapshot first = take_snapshot(), last;
    do {
        pass_time(window_ns);
        last = take_snapshot();
    } while (last.operations - first.operations < MIN_OPERATIONS);
    atomic_store_explicit(&phase.now, STOPPING, memory_order_relaxed);

    double operations = (double)(last.operations - first.operations);
    measure_set_value((double)(last.ns - first.ns) / operations);
    measure_set_detail("operations", operations);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (first.counters[i] >= 0)
            set_in_section("counters", COUNTERS[i],
                           (double)(last.counters[i] - first.counters[i]) / operations);
}

static void report_latencies(void) {
    size_t count = 0;
    for (size_t i = 0; i < worker_total; i++) count += workers[i].latency_count;
    if (count == 0) return;

    double *all = allocate_array(count, sizeof *all), *next = all;
    for (size_t i = 0; i < worker_total; i++)
        if (workers[i].latencies)
            next = mempcpy(next, workers[i].latencies, workers[i].latency_count * sizeof *all);
    stats_sort(all, count);
    set_in_section("latency", "p50", stats_quantile(all, count, 0.5));
    set_in_section("latency", "p99", stats_quantile(all, count, 0.99));
    set_in_section("latency", "p99.9", stats_quantile(all, count, 0.999));
    free(all);
}

static void *team_member(void *worker) {
    pthread_barrier_wait(&team_ready);
    team_body(worker);
    return NULL;
}

uint64_t measure_team(void (*body)(struct worker *)) {
    make_workers(settings.threads);
    team_body = body;
    PTHREAD(pthread_barrier_init(&team_ready, NULL, settings.threads + 1));
    pthread_t *threads = allocate_array(settings.threads, sizeof *threads);
    for (size_t i = 0; i < settings.threads; i++)
        PTHREAD(pthread_create(&threads[i], NULL, team_member, &workers[i]));
    pthread_barrier_wait(&team_ready);

    measure_window(sleep_ns);

    for (size_t i = 0; i < settings.threads; i++) PTHREAD(pthread_join(threads[i], NULL));
    free(threads);
    report_latencies();
    return total_operations();
}

static void repeat_step(int64_t ns) {
    int64_t deadline = now_ns() + ns;
    do team_body(&workers[0]);
    while (now_ns() < deadline);
}

void measure_steps(void (*step)(struct worker *)) {
    make_workers(1);
    team_body = step;
    measure_window(repeat_step);
    report_latencies();
}
