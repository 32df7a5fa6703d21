/* A G as the program sees it: what the kernel would keep for a thread, beyond scheduling. */
#ifndef WF_CORE_THREAD_H
#define WF_CORE_THREAD_H

#include "runtime/arch/sigframe.h"
#include "runtime/core/gtable.h"
#include "runtime/core/state.h"
#include "runtime/trace/record.h"

#include <sched.h>

/* The signal that one visit to the gate has picked for a handler. It lives on the gate stack. */
struct wf_delivery {
    bool ready;        /* info and action are filled in */
    bool restore_mask; /* the thread's mask is a temporary one, and saved_mask its own */
    bool filtered;     /* a seccomp filter has trapped the call, and info says so */
    bool cut_short; /* a signal of weft's may have met a call that returned the count in `moved` */
    bool called_back; /* its M has been called back from this call, first at called_back_at */
    long moved;
    int64_t called_back_at;
    uint64_t saved_mask;
    struct wf_sigaction action;
    struct wf_fault_detail fault;
    siginfo_t info;
};

struct wf_thread_signals {
    uint64_t mask;        /* atomic; only the thread writes it */
    uint64_t pending;     /* atomic; the signals in `queue`, written under lock */
    uint64_t awaited;     /* atomic; the set that it is in sigtimedwait for */
    uint64_t chosen;      /* atomic; process-directed signals that it has been asked to take */
    struct wf_list queue; /* guarded by lock */
    struct wf_lock lock;
    bool polling; /* atomic; it waits for descriptors, among which a signalfd may be */
    stack_t alt_stack;
};

/* What the interposed pthread_cancel has done to a thread. */
enum wf_cancel { WF_NEVER_CANCELLED, WF_CANCEL_SEEN, WF_CANCEL_ASKED };

struct wf_policy {
    uint8_t policy, priority;
    bool resets_on_fork, saved;
};

static inline int wf_policy_code(struct wf_policy policy) {
    return policy.policy | (policy.resets_on_fork ? SCHED_RESET_ON_FORK : 0);
}

/* Unmarked fields belong to the thread, and to its parent until it starts. */
struct wf_thread {
    struct wf_g g;
    struct wf_delivery *delivery;
    struct wf_thread_signals signals;
    void *robust_list;
    uint32_t *clear_tid;    /* the word that pthread_join waits at */
    struct wf_stack *stack; /* the pooled stack that it runs on, or NULL */
    union {
        struct wf_stack *new_stack; /* while it runs: the one that its pthread_create prepares */
        struct wf_carrier *carrier; /* before and after: the kept thread that it has, or NULL */
    };
    char name[WF_NAME_SIZE];    /* any thread may write it, as in the kernel */
    uint32_t timer_slack;       /* in nanoseconds; 0 for the default */
    bool creating;              /* inside pthread_create */
    bool waits_briefly;         /* see io/event_loop.h */
    uint8_t cancel;             /* atomic: enum wf_cancel */
    bool robust_list_is_real;   /* its M has registered the list with the kernel */
    struct wf_policy unboosted; /* guarded by signals.lock: its own, while it has a waiter's */
    uint32_t walk;              /* sysmon's: the latest search for a deadlock that came by */
};

_Static_assert(sizeof(struct wf_thread) <= 512, "a parked thread must stay within 13 KiB");

static inline struct wf_thread *wf_thread_of(struct wf_g *g) {
    return (struct wf_thread *)g;
}

static inline struct wf_thread *wf_main_thread(void) {
    return wf_thread_of(wf_main_g());
}

/* The thread that the program means by `tid`, where 0 is the caller. NULL if it is not a G. */
struct wf_thread *wf_thread_by_tid(struct wf_thread *caller, long tid);

/* A kernel task that has the thread's kernel state: its own M, or else one that has only what all
 * unbound threads share. */
int wf_thread_task(struct wf_thread *thread);

/* Gives the thread a new name, at most 15 bytes of `name`. */
void wf_thread_rename(struct wf_thread *caller, struct wf_thread *thread, const char *name,
                      size_t length);

static inline bool wf_is_virtual_tid(long tid) {
    return tid >= WF_FIRST_VIRTUAL_TID;
}

#define WF_RSEQ_UNREGISTER 1

/* Facts about the whole process. All are atomic, and a fork child starts with none. */
struct wf_process {
    bool awake;              /* threads are Gs */
    bool shaken;             /* WEFT_SHAKE */
    uint32_t filters;        /* seccomp filters that threads have installed, or are installing */
    uint32_t filters_of_all; /* those that are for every thread */
    bool has_strangers;      /* tasks that are not Ms share this memory */
    bool has_strays;         /* an M has caught a signal that was sent to the process */
    int parent_death;        /* the leader's parent-death signal when weft woke */
    uint32_t loads;          /* counts the mappings that the dynamic loader has made */
    uintptr_t tid_offset;    /* of the tid in glibc's thread descriptor; 0 before the first clone */
    uintptr_t libc_start, libc_end, libc_syscall;
    void (*code_mapped)(uintptr_t base); /* called when the loader has mapped an object's code */
    void (*after_fork)(void);            /* called in a fork child, once the runtime is forgotten */
};
extern WF_NEAR struct wf_process wf_process;

static inline bool wf_awake(void) {
    return wf_load(&wf_process.awake);
}

/* Whether the thread's calls must reach the kernel in the very form that it made them. Any call of
 * weft's own may then fail with ENOSYS, but for those in seccomp/amend.c. */
static inline bool wf_is_filtered(const struct wf_thread *thread) {
    return wf_load(&wf_process.filters) &&
           (wf_load(&wf_process.filters_of_all) || wf_load(&thread->g.binding) >= WF_BOUND_SECCOMP);
}

/* Answers one system call. The result may be -WF_ERESTARTSYS only after wf_signal_take has
 * returned true. */
typedef long wf_call_handler(struct wf_thread *thread, struct wf_call *call);

#endif
