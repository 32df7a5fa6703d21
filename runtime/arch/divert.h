/* What weft's signal handlers do to the context that they interrupted. They only redirect: the
 * work happens after they return. */
#ifndef WF_ARCH_DIVERT_H
#define WF_ARCH_DIVERT_H

#include "runtime/arch/context.h"

#include <ucontext.h>

/* What the kernel records about a fault besides its siginfo. */
struct wf_fault_detail {
    uint64_t error, trap, address;
};

static inline uintptr_t wf_interrupted_pc(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

/* Gives an instruction from elide.h its lock prefix, if the task was about to run it without. */
void wf_divert_elision(ucontext_t *context);

/* Skips a faulting access from user.h. False if the fault was elsewhere. */
bool wf_divert_user_access(ucontext_t *context);

/* Completes a read of the cycle counter, by weft or by the vDSO for it, in a task where the program
 * has made those fault. False if the fault was another. */
bool wf_complete_cycle_read(ucontext_t *context);

/* Ends a wf_syscall_interruptible that has not begun or that the kernel would restart. */
void wf_divert_syscall(ucontext_t *context);

/* Whether the G that owns `frame` was running program code. */
bool wf_interrupted_program(const ucontext_t *context, const struct wf_frame *frame);

/* Whether a G was on its way out of the gate. A fault there comes of a bad address or segment in
 * its frame, and so is the program's. */
bool wf_interrupted_leaving(const ucontext_t *context);

/* Sends a G that was doing either into the gate. */
void wf_divert_to_gate(ucontext_t *context, struct wf_frame *frame, int reason);

/* Makes sure that the G sees its attention word soon, wherever it was. */
void wf_divert_to_attend(ucontext_t *context, struct wf_frame *frame);

/* Makes a call of weft's own that a seccomp filter has trapped return `result`. Returns whether it
 * was the one in wf_syscall_interruptible. */
bool wf_refuse_trapped_call(ucontext_t *context, long result);

/* Makes a trapped call at once, from the handler. `compat` is for int $0x80. */
void wf_complete_trapped_call(ucontext_t *context, bool compat);

struct wf_fault_detail wf_fault_detail(const ucontext_t *context);

#endif
