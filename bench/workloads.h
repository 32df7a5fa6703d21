/* The catalogue of workloads. A process runs one of them, once. */
#ifndef WEFT_BENCH_WORKLOADS_H
#define WEFT_BENCH_WORKLOADS_H

#include "bench/measure.h"

enum sizing {
    FIXED,   /* the count is part of the workload's meaning */
    SCALED,  /* times --scale */
    PER_CPU, /* times --scale and the CPUs */
};

struct workload {
    const char *name;
    void (*run)(void);
    size_t threads;
    enum sizing sizing;
    const char *summary;
    const char *percentile; /* the latency that is its figure, instead of the mean time */
    const char *unit;       /* "ns" if null */
    unsigned extra_windows; /* for rare events, which need longer to give a steady figure */
    bool overhead;          /* judged by its difference from native, not by the ratio */
    bool on_request;        /* too slow for a default run */
    bool linked;            /* uses weft.h; `run` is null unless this program has api.c */
};

extern const struct workload WORKLOADS[]; /* ends with a null name */

/* handoff.c */
void run_condvar(void), run_semaphore(void), run_c11(void), run_futex(void), run_pipe(void);
/* barrier.c */
void run_barrier(void), run_spin_barrier(void);
/* queue.c */
void run_queue(void), run_pipeline(void);
/* create.c */
void run_create(void), run_create_burst(void), run_create_tree(void);
/* tcp.c */
void run_tcp_echo(void), run_tcp_floor(void);
/* wakeup.c */
void run_sleep(void), run_sleep_busy(void), run_wakee(void);
/* locks.c */
void run_mutex(void), run_rwlock(void), run_spinlock(void);
/* busy.c */
void run_yield(void), run_compute(void), run_malloc(void), run_stdio(void);
/* kernel.c */
void run_syscall(void), run_kernel_wait(void), run_disk(void), run_paging(void);
/* footprint.c */
void run_parked(void), run_idle(void), run_stack_return(void);
/* startup.c */
void run_startup(void), run_first_thread(void);
/* api.c */
__attribute__((weak)) void run_chan_handoff(void), run_chan_pipeline(void), run_chan_select(void),
    run_spawn(void), run_cancel(void), run_cancel_waiters(void);

/* Returns only if this process is not one of the children that startup.c times. */
void startup_serve_as_child(int argc, char **argv);

/* Says why this host cannot run the workload, and exits. */
_Noreturn void workload_skip(int code, const char *reason);

#endif
