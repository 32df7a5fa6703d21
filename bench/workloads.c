#include "bench/workloads.h"

/* A row's fields in order, then any others by name. */
#define ROW(name_, run_, threads_, sizing_, ...)                                                   \
    {                                                                                              \
        .name = (name_), .run = (run_), .threads = (threads_), .sizing = (sizing_),                \
        .summary = __VA_ARGS__                                                                     \
    }

#define LINKED(name, run, threads, sizing, summary)                                                \
    ROW(name, run, threads, sizing, "weft.h: " summary, .linked = true)

const struct workload WORKLOADS[] = {
    ROW("condvar", run_condvar, 2, FIXED, "hand-off between 2 threads by condition variable"),
    ROW("condvar-ring", run_condvar, 1000, SCALED, "the same round a ring of 1,000"),
    ROW("semaphore", run_semaphore, 2, FIXED, "hand-off between 2 threads by semaphore"),
    ROW("semaphore-ring", run_semaphore, 1000, SCALED, "the same round a ring of 1,000"),
    ROW("futex", run_futex, 2, FIXED, "hand-off between 2 threads by raw futex"),
    ROW("futex-ring", run_futex, 1000, SCALED, "the same round a ring of 1,000"),
    ROW("c11", run_c11, 2, FIXED, "hand-off between 2 threads by cnd_wait"),
    ROW("pipe", run_pipe, 2, FIXED, "hand-off between 2 threads through pipes"),
    ROW("yield", run_yield, 8, SCALED, "sched_yield among 8 threads"),
    ROW("barrier", run_barrier, 64, SCALED, "one arrival at a barrier of 64 threads"),
    ROW("queue", run_queue, 64, SCALED, "an item through a bounded queue, 32 threads a side"),
    ROW("create", run_create, 1, FIXED, "create and join, one thread at a time"),
    ROW("create-burst", run_create_burst, 1000, SCALED, "create and join, 1,000 at once"),
    ROW("create-tree", run_create_tree, 1000, SCALED, "create and join, a binary tree of 1,000"),
    ROW("tcp-echo", run_tcp_echo, 2000, SCALED,
        "a round trip, on 1,000 connections with a thread at each end"),
    ROW("tcp-floor", run_tcp_floor, 2000, SCALED,
        "the same calls from one thread a CPU, with nobody waiting"),
    ROW("sleep", run_sleep, 1000, SCALED, "p99 lateness of 1 ms sleeps in 1,000 threads",
        .percentile = "p99"),
    ROW("sleep-busy", run_sleep_busy, 9, SCALED, "p99 lateness of a sleeper beside 8 busy threads",
        .percentile = "p99", .extra_windows = 2),
    ROW("mutex", run_mutex, 1, FIXED, "lock and unlock, alone"),
    ROW("mutex-contended", run_mutex, 64, SCALED, "lock and unlock among 64 threads"),
    ROW("rwlock", run_rwlock, 64, SCALED, "a rwlock among 64 threads, one write in 100"),
    ROW("parked", run_parked, 1000, SCALED,
        "a parked thread's memory, with page tables and kernel stack", .unit = "bytes"),
    ROW("compute", run_compute, 4, PER_CPU, "pure computation, 4 threads a CPU"),
    ROW("malloc", run_malloc, 4, PER_CPU, "malloc and free, 4 threads a CPU"),
    ROW("stdio", run_stdio, 4, PER_CPU, "fprintf to one stream, 4 threads a CPU"),
    ROW("pipeline", run_pipeline, 2, FIXED, "an item through 2 stages that both compute"),
    ROW("wakee", run_wakee, 2, FIXED, "median delay of a wakee whose waker keeps computing",
        .percentile = "p50"),
    ROW("spin-barrier", run_spin_barrier, 4, PER_CPU,
        "one arrival at a spin-then-yield barrier, 4 threads a CPU"),
    ROW("spinlock", run_spinlock, 4, PER_CPU, "pthread_spin_lock and unlock, 4 threads a CPU"),
    ROW("kernel-wait", run_kernel_wait, 64, SCALED,
        "a 200 us wait that only the kernel can end, in 64 threads"),
    ROW("disk", run_disk, 64, SCALED, "an uncached 4 KiB file read, in 64 threads"),
    ROW("paging", run_paging, 64, SCALED, "a fault on an uncached page of a file, in 64 threads"),
    ROW("syscall", run_syscall, 1, FIXED, "a cached file read", .overhead = true),
    ROW("startup", run_startup, 0, FIXED, "start and end of a process that makes no thread",
        .percentile = "p50", .overhead = true),
    ROW("first-thread", run_first_thread, 1, FIXED, "create and join of a process's first thread",
        .percentile = "p50", .overhead = true),
    ROW("idle", run_idle, 100, SCALED, "kernel context switches while all threads sleep once",
        .unit = "count", .overhead = true),
    ROW("stack-return", run_stack_return, 1000, SCALED,
        "time until a burst's stack memory is given back", .overhead = true, .on_request = true),
    LINKED("chan-handoff", run_chan_handoff, 2, FIXED, "hand-off by unbuffered channels"),
    LINKED("chan-pipeline", run_chan_pipeline, 4, FIXED, "an item through 3 buffered channels"),
    LINKED("chan-select", run_chan_select, 5, FIXED, "select over 4 channels, each with a sender"),
    LINKED("spawn", run_spawn, 1000, SCALED, "spawn under a wait group, 1,000 at once"),
    LINKED("cancel", run_cancel, 10000, SCALED, "derive, cancel and free 10,000 child contexts"),
    LINKED("cancel-waiters", run_cancel_waiters, 10000, SCALED,
           "cancel 10,000 child contexts, until the G that waits on each is done"),
    {0},
};
