/* What threads cost while they do nothing. */
#include "bench/workloads.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum {
    PAGE_BYTES = 4096,
    KERNEL_STACK_BYTES = 16384, /* x86-64's; no figure of the process includes it */
    WARM_UP_THREADS = 64,       /* these pay the costs that do not grow with the thread count */
    SETTLE_NS = 50 * NS_PER_MS,
    BURST_STACK_BYTES = 65536,
    KEPT_DIVISOR = 4, /* a burst's memory counts as given back once a quarter is left */
    RETURN_POLL_NS = 100 * NS_PER_MS,
    RETURN_LIMIT_S = 20,
};

struct crowd {
    size_t size, stack_bytes; /* no writes once the threads run */
    pthread_t *threads;
    sem_t arrived, released;
};

static double proc_field(const char *path, const char *label) {
    FILE *file = fopen(path, "r");
    require_errno(file != NULL, errno, path);
    char line[256];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    SYSTEM(fclose(file));
    require(found, "a field is missing from /proc");
    return strtod(line + strlen(label), NULL);
}

/* The VmRSS of /proc/self/status is an estimate; smaps_rollup walks the page tables. */
static double resident_bytes(void) {
    return 1024 * proc_field("/proc/self/smaps_rollup", "Rss:");
}

static double footprint_bytes(void) {
    return resident_bytes() + 1024 * proc_field("/proc/self/status", "VmPTE:") +
           KERNEL_STACK_BYTES * proc_field("/proc/self/status", "Threads:");
}

static void *park(void *argument) {
    struct crowd *crowd = argument;
    volatile char used[crowd->stack_bytes + 1];
    used[0] = 1;
    for (size_t i = PAGE_BYTES; i < sizeof used; i += PAGE_BYTES) used[i] = 1;
    SYSTEM(sem_post(&crowd->arrived));
    SYSTEM(sem_wait(&crowd->released));
    return used[0] == 1 ? crowd : NULL;
}

static void gather(struct crowd *crowd, size_t size, size_t stack_bytes) {
    *crowd = (struct crowd){.size = size, .stack_bytes = stack_bytes};
    crowd->threads = allocate_array(size, sizeof *crowd->threads);
    SYSTEM(sem_init(&crowd->arrived, 0, 0));
    SYSTEM(sem_init(&crowd->released, 0, 0));
    for (size_t i = 0; i < size; i++)
        PTHREAD(pthread_create(&crowd->threads[i], NULL, park, crowd));
    for (size_t i = 0; i < size; i++) SYSTEM(sem_wait(&crowd->arrived));
}

static void disperse(struct crowd *crowd) {
    for (size_t i = 0; i < crowd->size; i++) SYSTEM(sem_post(&crowd->released));
    for (size_t i = 0; i < crowd->size; i++) {
        void *result;
        PTHREAD(pthread_join(crowd->threads[i], &result));
        require(result == crowd, "a parked thread's stack changed");
    }
    free(crowd->threads);
}

void run_parked(void) {
    struct crowd early, crowd;
    double threads = (double)settings.threads;
    gather(&early, WARM_UP_THREADS, 0);
    double before = footprint_bytes();

    int64_t start = now_ns();
    gather(&crowd, settings.threads, 0);
    measure_set_detail("create_ns", (double)(now_ns() - start) / threads);
    measure_set_value((footprint_bytes() - before) / threads);

    disperse(&early);
    start = now_ns();
    disperse(&crowd);
    measure_set_detail("join_ns", (double)(now_ns() - start) / threads);
}

static long context_switches(void) {
    struct rusage usage;
    SYSTEM(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void run_idle(void) {
    struct crowd crowd;
    gather(&crowd, settings.threads, 0);
    sleep_ns(SETTLE_NS);
    long before = context_switches();
    sleep_ns((int64_t)(settings.seconds * NS_PER_S));
    measure_set_value((double)(context_switches() - before));
    disperse(&crowd);
}

void run_stack_return(void) {
    struct crowd early, crowd;
    gather(&early, WARM_UP_THREADS, 0);
    double before = resident_bytes();
    gather(&crowd, settings.threads, BURST_STACK_BYTES);
    double burst = resident_bytes() - before;
    disperse(&crowd);

    int64_t start = now_ns();
    while (resident_bytes() - before > burst / KEPT_DIVISOR) {
        require((now_ns() - start) / NS_PER_S < RETURN_LIMIT_S, "stack memory was not given back");
        sleep_ns(RETURN_POLL_NS);
    }
    measure_set_value((double)(now_ns() - start));
    disperse(&early);
}
