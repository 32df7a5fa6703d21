/* Signal frames in the kernel's own format, so that handlers, unwinders and the kernel's
 * rt_sigreturn (in a child, which has no gate) all understand them. */
#ifndef WF_ARCH_SIGFRAME_H
#define WF_ARCH_SIGFRAME_H

#include "runtime/arch/divert.h"

#include <signal.h>

struct wf_sigaction {
    uintptr_t handler, flags, restorer;
    uint64_t mask;
};
#define WF_SA_RESTORER 0x04000000UL

/* What a frame keeps for rt_sigreturn to put back, besides the registers. */
struct wf_signal_state {
    uint64_t mask;
    stack_t alt_stack;
};

/* Pushes a frame below `top`, not below `floor`, and points `frame` at the handler. False if the
 * frame does not fit or the memory is not writable. */
bool wf_sigframe_push(struct wf_frame *frame, uintptr_t top, uintptr_t floor,
                      const struct wf_sigaction *action, const siginfo_t *info,
                      const struct wf_signal_state *state, const struct wf_fault_detail *fault);

/* rt_sigreturn: loads `frame` and *state from the program's stack. False if that is unreadable. */
bool wf_sigframe_pop(struct wf_frame *frame, struct wf_signal_state *state);

/* Has the kernel load `regs`, the vector image and `state` into the calling task, all at once. */
_Noreturn void wf_sigframe_resume(const struct wf_regs *regs, void *vectors,
                                  const struct wf_signal_state *state);

#endif
