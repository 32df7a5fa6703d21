/* Signals as the program sees them.
 *
 * Ms block nearly every signal (see runtime/task/masks.c). Signals sent to the process therefore
 * stay in the kernel's queue, with their native order and limits, until the thread that route.c
 * picks takes them out. Signals sent to a thread wait in its own queue. A handler runs only once
 * its thread is on the way out of the gate. */
#ifndef WF_SIGNAL_SIGNAL_H
#define WF_SIGNAL_SIGNAL_H

#include "runtime/base/signals.h"
#include "shim/core/thread.h"

#define WF_SIGNALS 64
#define WF_SIGCANCEL 32
#define WF_GLIBC_SIGNALS (WF_SIGNAL_BIT(WF_SIGCANCEL) | WF_SIGNAL_BIT(WF_SIGKICK))
#define WF_UNBLOCKABLE (WF_SIGNAL_BIT(SIGKILL) | WF_SIGNAL_BIT(SIGSTOP))

/* ---- Dispositions: action.c ---- */

extern uint64_t wf_handled_signals, wf_ignored_signals; /* may be read at any time */

/* Takes over the kernel's dispositions. Every signal is blocked. */
void wf_actions_adopt(void);

/* Hands the kernel the program's own: all of them in a child, or only those that survive exec. */
void wf_actions_expose(bool ignored_only);

/* Takes them back after an exec that failed. */
void wf_actions_reclaim(void);

/* ---- Sending: queue.c and route.c ---- */

/* Queues a signal on `target`, if its tid is still `tid`. Returns 0 or -errno. */
long wf_signal_send(struct wf_m *self, struct wf_thread *target, int tid, const siginfo_t *info);

/* Moves one of `set` from the calling task's own kernel queue to the thread's. */
bool wf_signal_collect(struct wf_m *self, struct wf_thread *thread, uint64_t set);

/* Lends the thread's queued signals to its M, where a signalfd or a new program finds them, and
 * takes back those that are left. The thread must stay on that M in between. */
struct wf_loan {
    uint16_t count[WF_SIGNALS];
};
void wf_signals_lend(struct wf_thread *thread, struct wf_loan *loan);
void wf_signals_recall(struct wf_thread *thread, const struct wf_loan *loan);

/* The signals that a thread would lend. */
static inline uint64_t wf_signals_held(const struct wf_thread *thread) {
    return wf_load(&thread->signals.pending) & thread->signals.mask;
}

/* A call that cannot block, with those signals lent. */
long wf_syscall_lending(struct wf_thread *thread, const struct wf_call *call);

/* Looks at the process's pending signals and finds a taker for each. */
void wf_signals_route(struct wf_m *self);

/* After a wait that another process may have ended: natively, a signal that it sent first would
 * have reached the main thread by now. */
void wf_signals_catch_up(struct wf_thread *thread);

/* On the leader: moves the signals that were sent to that task to the main thread. */
void wf_signals_adopt(void);

/* The entry for sysmon and the leader. */
void wf_signals_arrived(struct wf_m *self);

/* ---- A thread's own side: deliver.c and mask.c ---- */

static inline void wf_signals_inherit(struct wf_thread *child, const struct wf_thread *parent) {
    wf_store(&child->signals.mask, parent->signals.mask);
    child->signals.alt_stack = (stack_t){.ss_flags = SS_DISABLE};
}

/* After wf_g_withdraw. */
void wf_signals_end(struct wf_thread *thread);

/* Takes the thread's tid away and does the same, unless a signal is pending for it. */
bool wf_signals_end_if_none(struct wf_thread *thread);

/* Answers WF_ATTEND_INTERRUPT: drops ignored signals and carries out default actions. Returns
 * true if a handler is now due, which is when a native call would be interrupted. */
bool wf_signal_take(struct wf_thread *thread);

/* Sets up the frames of all handlers that are due. */
void wf_signals_deliver(struct wf_thread *thread);

/* Makes a handler due for the fault that sent the thread into the gate, or for the call that a
 * filter has trapped. */
void wf_signal_take_fault(struct wf_thread *thread);
void wf_signal_take_filtered(struct wf_thread *thread);

/* A mask for the length of one call, as sigsuspend and ppoll have. If the call returns -EINTR the
 * gate puts the old one back; otherwise call wf_mask_restore. Returns 0 or -errno. */
long wf_mask_borrow(struct wf_thread *thread, const void *set, long size);
void wf_mask_restore(struct wf_thread *thread);

/* ---- Calls that go to the kernel: forward.c ---- */

/* For what wf_kernel_call gave. */
static inline bool wf_was_interrupted(long result, bool kicked) {
    return result == -WF_ERESTARTSYS || result == -WF_ERESTARTNOINTR ||
           (result == -EINTR && kicked);
}

/* Makes the call, and makes it again if only weft interrupted it. */
long wf_forward(struct wf_thread *thread, struct wf_call *call);

/* The same for a call that is expected to block. */
long wf_forward_slow(struct wf_thread *thread, struct wf_call *call);

/* One attempt, with the thread's own pending signals where a signalfd can see them. Returns false
 * if only weft interrupted it. */
bool wf_forward_lending(struct wf_thread *thread, const struct wf_call *call, bool slow,
                        long *result);

/* The same as wf_forward, for a call on a terminal, which consults the task's mask. */
long wf_forward_terminal(struct wf_thread *thread, struct wf_call *call);

/* If delivery->cut_short is set: whether a call's count may be short for no signal of the
 * program's. The caller must then move the rest. */
bool wf_only_weft_cut_short(struct wf_thread *thread, long result);

/* Handles the SIGPIPE or SIGXFSZ that came with a call's result, if any did. */
void wf_after_write_error(struct wf_thread *thread, long result);

/* ---- Signals that prefer the thread which uses the CPU: ticks.c ---- */

/* Says that a timer on a CPU clock sends these to the process. */
void wf_cpu_signals_add(uint64_t set);

/* Looks for interval timers that were started before weft woke. */
void wf_ticks_adopt(void);

/* ---- SIGCHLD, which prefers the thread that forked: children.c ---- */

/* Before and after the thread makes a child. `pid` is the call's result. */
void wf_children_expect(const struct wf_thread *thread);
void wf_children_add(struct wf_thread *thread, long pid);

/* ---- Signals that the kernel aims at a bound thread's task: aimed.c and owner.c ---- */

/* Says that files or timers send these to a task, and that some are for the task of `target`. */
void wf_aimed_signals_add(uint64_t set);
void wf_aim_at(struct wf_thread *thread, struct wf_thread *target, struct wf_m *task);

/* For sysmon, at each tick. Returns the time by which it wants another. */
int64_t wf_aimed_watch(int64_t now);

/* Makes an fcntl or ioctl that may read or set a file's owner. False if it is not one. */
bool wf_owner_call(struct wf_thread *thread, struct wf_call *call, long *result);

/* ---- Timers that signal one thread: timer.c ---- */

long wf_timer_create(struct wf_thread *thread, struct wf_call *call);

#endif
