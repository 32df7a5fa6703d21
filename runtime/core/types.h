/* G, M and P. The memory of each is reused but never unmapped, so a stale pointer to one may
 * always be read. */
#ifndef WF_CORE_TYPES_H
#define WF_CORE_TYPES_H

#include "runtime/arch/context.h"
#include "runtime/base/lock.h"
#include "runtime/core/heap.h"
#include "runtime/core/runq.h"

#include <signal.h>
#include <sys/epoll.h>

/* Attention bits besides WF_ATTEND_INTERRUPT. */
#define WF_ATTEND_RESCHEDULE 2
#define WF_ATTEND_MAKE_WAY 4 /* its M is needed: call wf_make_way before going on with a call */
#define WF_ATTEND_END 8      /* a seccomp filter has killed its M, so it has only to exit */

/* Why a G has an M of its own. */
enum wf_binding {
    WF_UNBOUND,
    WF_BOUND_LOCK,     /* it owns locks that other processes see */
    WF_BOUND_TASK,     /* the kernel must know it as a task: tracing, timers, parent death */
    WF_BOUND_SCHEDULE, /* from here on, its children inherit the state and are bound too */
    WF_BOUND_NAMESPACE,
    WF_BOUND_MEMORY_POLICY,
    WF_BOUND_CREDENTIALS,
    WF_BOUND_SECCOMP, /* or no_new_privs */
    WF_BOUND_OTHER,
};

/* How a G is parked, if not in the usual way: off its M and without a deadline. */
enum wf_park { WF_PARK_USUAL, WF_PARK_TIMED, WF_PARK_IN_PLACE };

/* A thread. Whoever holds it owns the unmarked fields: the G itself while it runs, and otherwise
 * the queue that it is in, or the waker that has claimed it. */
struct wf_g {
    struct wf_frame frame;
    struct wf_link link;       /* in the global queue, a waker's list or the free pool */
    struct wf_m *m;            /* atomic: the M that runs it, or ran it last */
    struct wf_m *bound;        /* atomic: set once, to the only M that may run it */
    struct wf_lock *wait_lock; /* atomic: the lock under which it parks, or parked last */
    struct wf_lock *parked_on; /* that lock while it is parked and unclaimed; guarded by it */
    uint64_t wait;             /* atomic: the key and kind of its latest wait; see record.h */
    struct wf_context context;
    bool on_cpu;      /* atomic: an M is still on its stack */
    bool yielded;     /* it is queued because it gave way, so it is in no hurry */
    bool hog;         /* it has been preempted since it last blocked */
    bool newborn;     /* its first run has not ended */
    bool child_ended; /* its latest child, who writes this, ended without blocking. A hint. */
    bool poked;       /* guarded by lock: one of the things that it waits for has happened */
    bool realtime;    /* atomic: it waits for a time on the real-time clock */
    uint8_t park;     /* atomic: enum wf_park */
    int tid;          /* atomic: 0 unless the G is alive */

    /* What the scheduler has learnt about it, in nanoseconds. Others read them as hints. */
    int32_t typical_run; /* how long it runs at a time */
    int32_t linger;      /* how long it goes on running after it has woken another G */
    int32_t child_run;   /* the first run of its latest child, who writes it */
    int32_t slice_used;  /* since it last blocked */
    bool has_stand_in;   /* written under lock */
    uint16_t heritage;   /* atomic: a bit for each enum wf_binding that its children inherit */
    union {
        struct wf_g *parent; /* while it is newborn */
        struct wf_g *wakee;  /* from then on: the G that it woke last. */
    };
    int64_t cpu_time; /* atomic: up to the start of this run */
    int64_t since;    /* the stamp at which it stopped running */

    uint64_t slow_calls;  /* bit nr % 64: that system call blocked when it last made it */
    int64_t cpu_reported; /* atomic: the latest reading of its CPU clock */
    struct wf_timer timer;
    struct wf_lock lock;
    uint32_t index;      /* the lower part of its tids; no writes after the first use */
    uint8_t generation;  /* of that index */
    uint8_t quick_calls; /* in a row, among those thought to be slow */
    uint8_t priority;    /* atomic: its real-time priority, which orders waiters */
    uint8_t binding;     /* atomic: enum wf_binding */

    /* For the tools, while recording: when it was last woken, and from where. Atomic. */
    int64_t ready_at;
    uint32_t waker_track;

    uint32_t parks; /* its voluntary context switches */
};

/* The right to run Gs. Unmarked fields belong to the M that holds it. */
struct wf_p {
    struct wf_runq runq;
    struct wf_m *m;      /* atomic: NULL while idle */
    int64_t check_at;    /* the stamp at which to look beyond the local queue */
    int32_t typical_run; /* of the Gs that it has run lately; others read it as a hint */
    bool offered;        /* atomic: its running G has asked for a thief */
    bool crowded;        /* atomic: sysmon has asked for one */
    bool reserved; /* atomic: its queued Gs would only fight over a lock if they ran elsewhere */
    bool global_turn, yield_was_futile;
    int64_t rotated_at, ring_led_at, levelled_at; /* stamps */
    int64_t global_at, hog_served_at, yielded_at; /* stamps */
    int64_t polled_at;                            /* a stamp, which sysmon reads as a hint */
    unsigned id;

    struct wf_lock timer_lock WF_OWN_LINE;
    int64_t timer_next;    /* the heap's earliest; written under timer_lock, read as a hint */
    struct wf_heap timers; /* guarded by timer_lock */

    struct wf_link idle_link WF_OWN_LINE; /* guarded by wf_sched.lock */
    uint32_t seen_state;                  /* sysmon's */
    int64_t seen_run, ignored_for;        /* likewise */
    struct wf_list hogs;                  /* guarded by wf_sched.queue_lock */
    int64_t unfairness;                   /* likewise: see hogs.c */
};

/* The bits of an M's state word: see task/kick.h. */
enum { WF_M_KICKED = 1, WF_M_SYSCALL = 2, WF_M_RETAKEN = 4, WF_M_SEQUENCE = 8 };

struct wf_counters {
#define WF_COUNTER(name) uint64_t name;
#include "runtime/core/counters.def"
#undef WF_COUNTER
};

#define WF_DELAY_CLASSES 304 /* up to 17 minutes */

/* An M's share of what record.h keeps. Only the M writes it. */
struct wf_log {
    uint32_t slot;    /* its next in the trace */
    uint64_t dropped; /* events that found the trace full */
    uint64_t delays[WF_DELAY_CLASSES];
};

#define WF_POLL_BATCH 128

/* An M's runs that have ended since it last read the clock: see policy/runs.h. */
struct wf_unclocked {
    int32_t runs, estimate; /* how many, and how long they typically take together */
    int32_t allowance;      /* atomic: the limit for that. sysmon may clear it. */
    int64_t barred_until;   /* a stamp */
};

/* What the shim keeps about the task of a bound G, for which a G has no room. It starts as zeroes.
 */
struct wf_task_state {
    siginfo_t aimed;                /* caught for the G, unless si_signo is 0: see signal/aimed.c */
    bool takes_aimed;               /* atomic */
    bool table;                     /* it has a descriptor table of its own */
    uint64_t seen_pending;          /* sysmon's */
    struct wf_call rseq;            /* the call that registered an area, unless nr is 0 */
    const struct wf_filter *filter; /* the latest seccomp filter of its own, or NULL */
};

/* A kernel task. Unmarked fields are its own; others read g, p and the stamps as hints. */
struct wf_m {
    struct wf_g *g; /* NULL on its own stack */
    struct wf_p *p;
    struct wf_g *previous; /* the G that it has just switched away from */
    char *spare_stack;     /* a gate stack for the next G that has none */
    int64_t run_start;     /* the stamp of the latest switch */
    int64_t woke_at;       /* the stamp at which this run first woke a G, or 0 */
    int64_t overhead;      /* time in this run that went into waking Ms, or is discounted */
    int64_t cpu_charged;   /* the part of its CPU clock that is accounted for */
    int64_t unsettled;     /* time that its G spent on it before run_start, not yet charged */
    struct wf_unclocked unclocked;
    uint64_t sent_in_run; /* counted from 1: the latest in which a G wrote to a socket, or 0 */
    int sent_on;          /* that socket */
    uint32_t state;       /* atomic */
    unsigned shard;       /* its cache in the pools */
    bool lowly;           /* atomic: see deputy.h */
    struct wf_counters count;
    struct wf_context context;

    struct wf_g *held;        /* a G to run next that was still on another M's stack */
    struct wf_g *bound_g;     /* atomic */
    struct wf_g *stands_for;  /* atomic; written under that G's lock: see stand_in.c */
    struct wf_errand *errand; /* likewise */
    struct wf_g *last_g;      /* the G that it ran before it went to its own stack; a hint */
    uint64_t open_to_all, open_to_own; /* signals that its task does not block: see masks.c */
    struct wf_p *timer_p;              /* whose heap it uses: its P, or the last that it had */
    int64_t preempt_run;               /* atomic: the run_start of the run that should end */
    int64_t loose_since;               /* the stamp since which it has run a G without a P */
    int64_t spin_ns;
    long sleeps; /* the voluntary context switches of its task that it knows of */
    uint64_t random;
    uint32_t kicks;   /* written by its signal handler */
    int tid;          /* atomic: the kernel sets it, and clears it when the task has ended */
    uint32_t kickers; /* atomic: tasks that may have set KICKED and not yet sent the signal */
    bool spinning;    /* atomic: it looks for work. Whoever wakes it with a P sets this first. */
    bool loose;       /* it runs a G without a P, and has joined the company */
    bool dedicated;   /* atomic: it never takes a P */
    bool was_bound;   /* it is in the company until its G has ended */
    bool retire;
    bool stacks_released; /* guarded by wf_sched.lock */

    struct wf_note note WF_OWN_LINE;
    struct wf_note errand_done; /* the G that it stands for sleeps on this */
    struct wf_link link;        /* in the idle or the ended list; guarded by wf_sched.lock */
    int64_t idle_since;         /* guarded by wf_sched.lock */
    struct wf_m *next;          /* among all Ms; no writes once published */
    struct wf_request *request; /* atomic: see wf_m_call */
    struct wf_task_state own;
    struct wf_tcb tcb;
    struct epoll_event events[WF_POLL_BATCH];
    struct wf_log log;
};

#endif
