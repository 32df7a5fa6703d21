/* The two forms of a suspended thread.
 *
 * A wf_context is what a switch saves. Switches happen only inside C calls, so it holds the
 * callee-saved state alone. A wf_frame holds every general register of program code that has
 * entered the gate; the gate's C code then runs on a gate stack, and may switch from there. */
#ifndef WF_ARCH_CONTEXT_H
#define WF_ARCH_CONTEXT_H

#include "runtime/arch/cpu.h"
#include "runtime/arch/layout.h"
#include "runtime/arch/syscall.h"

/* In the order of the kernel's sigcontext. */
struct wf_regs {
    uint64_t r8, r9, r10, r11, r12, r13, r14, r15;
    uint64_t rdi, rsi, rbp, rbx, rdx, rax, rcx, sp, pc;
    uint32_t flags;
    uint16_t cs, ss; /* only in a whole frame; the kernel has zeros here */
};

enum wf_vectors {
    WF_VECTORS_DEAD,  /* nobody needs the vector registers */
    WF_VECTORS_LIVE,  /* the program's values are in the registers */
    WF_VECTORS_QUICK, /* saved one by one */
    WF_VECTORS_XSAVE, /* saved as an XSAVE image */
};

/* Owned by its G and by weft's signal handlers on that G's M, except for `attention`. */
struct wf_frame {
    struct wf_regs regs;
    char *stack;        /* origin of the gate stack; set whenever the G runs */
    uint32_t attention; /* atomic: what the G must see to before program code goes on */
    bool busy;          /* in weft's own code, so not to be preempted */
    bool whole;         /* leave the gate restoring rcx, r11, cs and ss too */
    bool in_gate;
    uint8_t vectors; /* enum wf_vectors */
};
_Static_assert(offsetof(struct wf_frame, regs.rdi) == WF_FRAME_RDI, "layout.h");
_Static_assert(offsetof(struct wf_frame, regs.flags) == WF_FRAME_FLAGS, "layout.h");
_Static_assert(offsetof(struct wf_frame, regs.cs) == WF_FRAME_CS, "layout.h");
_Static_assert(offsetof(struct wf_frame, regs.ss) == WF_FRAME_SS, "layout.h");
_Static_assert(offsetof(struct wf_frame, stack) == WF_FRAME_STACK, "layout.h");
_Static_assert(offsetof(struct wf_frame, attention) == WF_FRAME_ATTENTION, "layout.h");
_Static_assert(offsetof(struct wf_frame, busy) == WF_FRAME_BUSY, "layout.h");
_Static_assert(offsetof(struct wf_frame, whole) == WF_FRAME_WHOLE, "layout.h");

/* What wf_stack_switch pops. */
struct wf_switch_frame {
    void *r15, *r14, *r13, *r12, *rbx, *rbp;
    void (*resume)(void);
};

struct wf_context {
    void *sp; /* NULL until the first run */
    uintptr_t tls, gs;
    uint32_t mxcsr, pkru;
    uint16_t x87_control, x87_flags;
};

/* The calling G's frame, which is also the G's address. NULL where system calls must go straight
 * to the kernel: before weft wakes, in a child process and in a task that is not a G. Code on an
 * M's own stack must not read it. */
extern __thread struct wf_frame *wf_current_frame __attribute__((tls_model("initial-exec")));

/* That variable in the thread whose TLS base is `tls`. */
static inline struct wf_frame **wf_current_frame_in(uintptr_t tls) {
    uintptr_t offset;
    __asm__("mov wf_current_frame@gottpoff(%%rip), %0" : "=r"(offset));
    return (struct wf_frame **)(tls + offset);
}

/* Called on the gate stack for each entry to the gate. Set once, before any G exists. */
extern void (*wf_gate_handler)(struct wf_frame *frame, int reason);

/* Where trampolines jump instead of a syscall instruction, with its end address in r11. */
void wf_gate_entry(void);

/* A system call through the gate. The caller is a G, outside weft's critical sections. */
long wf_gate_call(long nr, long a, long b, long c, long d, long e, long f, struct wf_frame *frame);

static inline void wf_frame_get_call(const struct wf_frame *frame, struct wf_call *call) {
    const struct wf_regs *r = &frame->regs;
    call->nr = (int)r->rax;
    call->arg[0] = (long)r->rdi, call->arg[1] = (long)r->rsi, call->arg[2] = (long)r->rdx;
    call->arg[3] = (long)r->r10, call->arg[4] = (long)r->r8, call->arg[5] = (long)r->r9;
}

static inline void wf_frame_set_result(struct wf_frame *frame, long result) {
    frame->regs.rax = (uint64_t)result;
}

static inline bool wf_frame_single_steps(const struct wf_frame *frame) {
    return frame->regs.flags & WF_FLAG_TRAP;
}

/* The registers of the child of the call in `frame`. `stack` is 0 if it keeps its parent's. */
static inline void wf_frame_child_regs(const struct wf_frame *frame, uintptr_t stack,
                                       struct wf_regs *regs) {
#pragma GCC unroll 18
    for (size_t i = 0; i < sizeof *regs / sizeof(uint64_t); i++) /* rep movs is slow to start */
        ((volatile uint64_t *)regs)[i] = ((const uint64_t *)&frame->regs)[i];
    regs->rax = 0;
    if (stack) regs->sp = stack;
}

/* Makes the program issue the call in `frame`, whose result is not yet set, once more. */
static inline void wf_frame_restart_call(struct wf_frame *frame) {
    frame->regs.pc -= WF_SYSCALL_LENGTH;
}

/* Makes the first switch to `context` enter the gate with WF_GATE_START. */
void wf_context_start_in_gate(struct wf_context *context, struct wf_frame *frame);

/* Makes the first switch to `context` call entry(argument) on `stack`. */
void wf_context_start_at(struct wf_context *context, void *stack, void (*entry)(void *),
                         void *argument);

/* Calls run(argument), and first records in *anchor how to make that call once more, from the same
 * place on the same stack. Whichever of those calls returns, returns from here. */
void wf_anchor_call(void *argument, void (*run)(void *), uintptr_t *anchor);
void wf_anchor_call_again(void);

/* The registers with which a G makes that call again. */
static inline void wf_anchor_regs(struct wf_regs *regs, uintptr_t anchor, void (*run)(void *),
                                  void *argument) {
    regs->pc = (uintptr_t)wf_anchor_call_again;
    regs->sp = anchor;
    regs->rdi = (uintptr_t)argument;
    regs->rsi = (uintptr_t)run;
    regs->flags = WF_FLAGS_AT_REST;
}

void wf_context_load_modes(const struct wf_context *from, const struct wf_context *to);
void wf_stack_switch(void **save, void *load);

/* Records the per-thread processor state that a function call preserves. */
static inline void wf_context_save_modes(struct wf_context *context) {
    uint16_t status;
    uint32_t pkru = 0;
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2; rdgsbase %3"
                     : "=m"(context->mxcsr), "=m"(context->x87_control), "=a"(status),
                       "=r"(context->gs));
    if (wf_cpu.pkeys) __asm__ volatile("rdpkru" : "=a"(pkru) : "c"(0) : "rdx");
    context->x87_flags = status & 0x3f;
    context->pkru = pkru;
}

static inline void wf_context_change_modes(struct wf_context *from, const struct wf_context *to) {
    if (__builtin_expect((from->mxcsr ^ to->mxcsr) | (from->x87_control ^ to->x87_control) |
                             (from->x87_flags ^ to->x87_flags) | (from->pkru ^ to->pkru) |
                             (from->gs ^ to->gs),
                         0))
        wf_context_load_modes(from, to);
}

/* Follows wf_context_save_modes, which is slow, and overlaps with whatever is done in between. */
static inline void wf_context_switch(struct wf_context *from, struct wf_context *to) {
    wf_context_change_modes(from, to);
    from->tls = wf_tls_base();
    wf_set_tls_base(to->tls);
    wf_stack_switch(&from->sp, to->sp);
}

/* Calls entry(argument), which must not return, on the gate stack of the calling G. */
_Noreturn void wf_frame_leave_stack(struct wf_frame *frame, void (*entry)(void *), void *argument);

#endif
