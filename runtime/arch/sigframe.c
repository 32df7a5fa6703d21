#include "runtime/arch/sigframe.h"

#include "runtime/arch/segments.h"
#include "runtime/arch/user.h"
#include "runtime/arch/vectors.h"

#define UC_STRICT_SS 4
#define UC_FLAGS (3 | UC_STRICT_SS) /* with UC_FP_XSTATE and UC_SIGCONTEXT_SS */
#define USER_PRIVILEGE 3
#define STACK_RIGHTS_MASK 0xfa00
#define STACK_RIGHTS 0xf200
#define FLAGS_RESTORED 0x50dd5U            /* the flags that sigreturn takes from the frame */
#define FLAGS_CLEARED_FOR_HANDLER 0x10500U /* resume, direction and trap */

struct kernel_ucontext {
    uint64_t flags, link;
    stack_t alt_stack;
    struct wf_regs regs;
    uint16_t cs, gs, fs, ss;
    uint64_t error, trap, old_mask, fault_address;
    void *vectors;
    uint64_t reserved[8];
    uint64_t mask;
};
_Static_assert(offsetof(struct kernel_ucontext, mask) == offsetof(ucontext_t, uc_sigmask), "ABI");

struct kernel_sigframe {
    uintptr_t restorer;
    struct kernel_ucontext context;
    siginfo_t info;
};

static struct kernel_ucontext make_context(const struct wf_regs *regs, void *vectors,
                                           const struct wf_signal_state *state) {
    struct kernel_ucontext context = {.flags = UC_FLAGS,
                                      .alt_stack = state->alt_stack,
                                      .regs = *regs,
                                      .cs = WF_USER_CS,
                                      .ss = WF_USER_SS,
                                      .old_mask = state->mask,
                                      .vectors = vectors,
                                      .mask = state->mask};
    context.regs.cs = context.regs.ss = 0;
    return context;
}

/* `ss` if it is a present, writable data segment, and else the usual one. */
static uint16_t usable_ss(uint16_t ss) {
    uint32_t rights = 0;
    if (ss != WF_USER_SS) __asm__ volatile("lar %k1, %0" : "+r"(rights) : "r"(ss) : "cc");
    return (rights & STACK_RIGHTS_MASK) == STACK_RIGHTS ? ss : WF_USER_SS;
}

bool wf_sigframe_push(struct wf_frame *frame, uintptr_t top, uintptr_t floor,
                      const struct wf_sigaction *action, const siginfo_t *info,
                      const struct wf_signal_state *state, const struct wf_fault_detail *fault) {
    struct wf_regs *regs = &frame->regs;
    if (!frame->whole) regs->rcx = regs->pc, regs->r11 = regs->flags; /* as syscall leaves them */
    const struct wf_xsave *image = wf_vectors_export(frame);
    uintptr_t vectors = (top - image->note.extended_size) & -64UL;
    uintptr_t base = ((vectors - sizeof(struct kernel_sigframe)) & -16UL) - 8;
    if (base <= floor || base > top) return false;

    struct kernel_sigframe built = {action->restorer, make_context(regs, (void *)vectors, state),
                                    *info};
    if (frame->whole) built.context.cs = regs->cs, built.context.ss = regs->ss;
    if (built.context.cs != WF_USER_CS) built.context.flags &= ~UC_STRICT_SS;
    built.context.error = fault->error;
    built.context.trap = fault->trap;
    built.context.fault_address = fault->address;
    if (!wf_user_copy((void *)vectors, image, image->note.extended_size) ||
        !wf_user_copy((void *)base, &built, sizeof built))
        return false;

    wf_vectors_reset(frame);
    regs->rdi = (uint64_t)info->si_signo;
    regs->rsi = base + offsetof(struct kernel_sigframe, info);
    regs->rdx = base + offsetof(struct kernel_sigframe, context);
    regs->rax = 0;
    regs->sp = base;
    regs->pc = action->handler;
    regs->flags &= ~FLAGS_CLEARED_FOR_HANDLER;
    regs->cs = WF_USER_CS;
    regs->ss = usable_ss(built.context.ss);
    return true;
}

bool wf_sigframe_pop(struct wf_frame *frame, struct wf_signal_state *state) {
    struct kernel_ucontext context;
    if (!wf_user_copy(&context, (void *)frame->regs.sp, sizeof context)) return false;
    uint32_t fixed_flags = frame->regs.flags & ~FLAGS_RESTORED;
    frame->regs = context.regs;
    frame->regs.flags = fixed_flags | (context.regs.flags & FLAGS_RESTORED);
    frame->regs.cs = context.cs | USER_PRIVILEGE;
    frame->regs.ss = context.ss | USER_PRIVILEGE;
    if (!(context.flags & UC_STRICT_SS) && frame->regs.cs == WF_USER_CS)
        frame->regs.ss = usable_ss(frame->regs.ss);
    frame->whole = true;
    *state = (struct wf_signal_state){context.mask, context.alt_stack};
    if (context.vectors) return wf_vectors_import(frame, context.vectors);
    wf_vectors_reset(frame);
    return true;
}

void wf_sigframe_resume(const struct wf_regs *regs, void *vectors,
                        const struct wf_signal_state *state) {
    struct kernel_sigframe built = {.context = make_context(regs, vectors, state)};
    wf_syscall_sigreturn(&built.context);
}
