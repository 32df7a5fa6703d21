/* What the files of this folder share. */
#ifndef WF_SIGNAL_INTERNAL_H
#define WF_SIGNAL_INTERNAL_H

#include "runtime/arch/user.h"
#include "runtime/task/masks.h"
#include "shim/signal/signal.h"

#ifndef SS_AUTODISARM
#define SS_AUTODISARM (1U << 31)
#endif

/* The part of a siginfo_t that the kernel keeps. */
#define WF_SIGINFO_BYTES 48

#define WF_FAULT_SIGNALS (WF_RESERVED_SIGNALS & ~WF_SIGNAL_BIT(WF_SIGKICK))

/* The kernel takes faults first, then the lowest number. */
static inline int wf_first_signal(uint64_t set) {
    return __builtin_ctzl(set & WF_FAULT_SIGNALS ? set & WF_FAULT_SIGNALS : set) + 1;
}

/* Takes one of `set` from the calling task's kernel queues, its own first. */
static inline bool wf_kernel_dequeue(uint64_t set, siginfo_t *info) {
    return set && wf_sys(rt_sigtimedwait, &set, info, &(struct timespec){0}, sizeof set) > 0;
}

/* action.c */

/* Copies the disposition and applies SA_RESETHAND. False if there is no handler. */
bool wf_action_take(int signal, struct wf_sigaction *action);

/* Has the kernel carry out a default action: on `info`, or if NULL on the signal in its queue. */
void wf_action_default(int signal, const siginfo_t *info);

/* For a task that is not an M. Takes no lock. */
struct wf_sigaction wf_action_peek(int signal);

/* handler.c */
void wf_on_signal(int signal, siginfo_t *info, void *context);

/* What that handler leaves in the idle vector area for wf_signal_take_fault. */
struct wf_fault {
    struct wf_fault_detail detail;
    siginfo_t info;
};

/* queue.c */
bool wf_queue_take(struct wf_thread *thread, uint64_t set, siginfo_t *info);
void wf_queues_discard(struct wf_m *self, int signal);
void wf_queue_clear(struct wf_thread *thread);
long wf_queue_put(struct wf_m *self, struct wf_thread *target, int tid, const siginfo_t *info);

/* route.c */
extern uint64_t wf_process_pending; /* atomic: as of the latest look */
uint64_t wf_process_peek(void);
bool wf_process_take_caught(uint64_t set, siginfo_t *info);
bool wf_process_take(uint64_t set, siginfo_t *info);
/* Safe in a signal handler. `preferred` is the tid of the thread that should have it, or 0. */
void wf_process_catch(const siginfo_t *info, int preferred);

/* The signals that some M may take out of the kernel's queue at any moment. */
static inline uint64_t wf_never_blocked(void) {
    return WF_RESERVED_SIGNALS | wf_open_signals();
}

/* ticks.c */
extern uint64_t wf_cpu_signals; /* atomic */
void wf_ticks_open(void);       /* after a change of disposition */
/* For the handler. False if the signal is no tick. */
bool wf_tick_caught(struct wf_m *m, bool in_program, const siginfo_t *info);

/* children.c. Whether each SIGCHLD must be looked at to find its thread; and that thread's tid, 0
 * if any will do, or WF_NOT_YET_KNOWN. */
bool wf_children_are_sorted(void);
int wf_children_parent_of(int pid);
#define WF_NOT_YET_KNOWN (-1)

/* aimed.c */
/* For the handler. False if the signal was not aimed at this M's G. */
bool wf_aimed_caught(struct wf_m *m, const siginfo_t *info, ucontext_t *context);
void wf_aimed_catch_up(struct wf_thread *thread);
void wf_aimed_stirred(void); /* for sysmon: some signal has been sent */

/* After a change to the thread's mask, and before it takes signals. */
static inline void wf_aimed_follow(struct wf_thread *thread) {
    if (wf_unlikely(wf_load(&thread->g.bound))) wf_aimed_catch_up(thread);
}

/* mask.c */
void wf_mask_set(struct wf_thread *thread, uint64_t mask, bool peek);
bool wf_on_alt_stack(const struct wf_thread *thread, uintptr_t sp);
long wf_alt_stack_set(struct wf_thread *thread, const stack_t *stack);

/* timer.c */
void wf_timer_signals_pass_on(struct wf_m *sysmon);

#endif
