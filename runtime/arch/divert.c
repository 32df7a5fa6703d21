#include "runtime/arch/divert.h"

#include "runtime/arch/elide.h"
#include "runtime/arch/segments.h"

#include <sys/prctl.h>

#define GENERAL_PROTECTION_FAULT 13
#define SS_SHIFT 48 /* in REG_CSGSFS */

struct fixup {
    int32_t access, resume; /* relative to the field's own address */
};

#pragma GCC visibility push(hidden)
extern const struct fixup __start_wf_fixups[], __stop_wf_fixups[];
extern const int32_t __start_wf_elisions[], __stop_wf_elisions[]; /* relative likewise */
extern const char wf_syscall_window[], wf_own_window[], wf_own_window_end[];
extern const char wf_gate_entered[], wf_gate_divert[], wf_gate_leaving[], wf_gate_left[];
#pragma GCC visibility pop

static bool within(const ucontext_t *context, const void *start, const void *end) {
    uintptr_t pc = wf_interrupted_pc(context);
    return pc >= (uintptr_t)start && pc < (uintptr_t)end;
}

void wf_divert_elision(ucontext_t *context) {
    uintptr_t pc = wf_interrupted_pc(context);
    for (const int32_t *entry = __start_wf_elisions; entry < __stop_wf_elisions; entry++) {
        uintptr_t branch = (uintptr_t)entry + *entry, prefix = branch + WF_ELISION_BRANCH_LENGTH;
        if (pc == branch || pc == prefix + 1) context->uc_mcontext.gregs[REG_RIP] = (greg_t)prefix;
    }
}

bool wf_divert_user_access(ucontext_t *context) {
    for (const struct fixup *f = __start_wf_fixups; f < __stop_wf_fixups; f++) {
        if ((uintptr_t)&f->access + f->access != wf_interrupted_pc(context)) continue;
        context->uc_mcontext.gregs[REG_RIP] = (greg_t)&f->resume + f->resume;
        return true;
    }
    return false;
}

bool wf_complete_cycle_read(ucontext_t *context) {
    greg_t *regs = context->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)regs[REG_RIP];
    if (regs[REG_TRAPNO] != GENERAL_PROTECTION_FAULT || code[0] != 0x0f) return false;
    bool rdtsc = code[1] == 0x31, rdtscp = code[1] == 0x01 && code[2] == 0xf9;
    if (!(rdtsc || rdtscp) || wf_sys(prctl, PR_SET_TSC, PR_TSC_ENABLE)) return false;
    uint64_t cycles = wf_cycles();
    wf_sys(prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
    regs[REG_RAX] = (uint32_t)cycles;
    regs[REG_RDX] = (greg_t)(cycles >> 32);
    regs[REG_RIP] += rdtsc ? 2 : 3;
    return true;
}

static void end_call(ucontext_t *context, const char *window, const char *window_end) {
    if (!within(context, window, window_end)) return;
    greg_t *regs = context->uc_mcontext.gregs;
    regs[REG_RAX] = regs[REG_RCX] ? -WF_ERESTARTSYS : -WF_ERESTARTNOINTR;
    regs[REG_RIP] = (greg_t)window_end;
}

void wf_divert_syscall(ucontext_t *context) {
    end_call(context, wf_syscall_window, wf_syscall_window_end);
    end_call(context, wf_own_window, wf_own_window_end);
}

bool wf_interrupted_leaving(const ucontext_t *context) {
    return within(context, wf_gate_leaving, wf_gate_left);
}

bool wf_interrupted_program(const ucontext_t *context, const struct wf_frame *frame) {
    return !frame->busy && !within(context, wf_gate_entry, wf_gate_entered) &&
           !wf_interrupted_leaving(context);
}

void wf_divert_to_gate(ucontext_t *context, struct wf_frame *frame, int reason) {
    greg_t *regs = context->uc_mcontext.gregs;
    if (!wf_interrupted_leaving(context)) {
        __builtin_memcpy(&frame->regs, regs, sizeof frame->regs);
        frame->regs.cs = (uint16_t)regs[REG_CSGSFS];
        frame->regs.ss = (uint16_t)(regs[REG_CSGSFS] >> SS_SHIFT);
        frame->whole = reason != WF_GATE_TRAP;
    }
    frame->busy = true;
    regs[REG_RBX] = (greg_t)frame;
    regs[REG_RSI] = reason;
    regs[REG_RSP] = (greg_t)frame->stack;
    regs[REG_RIP] = (greg_t)wf_gate_divert;
    regs[REG_EFL] &= ~(greg_t)WF_FLAGS_UNUSUAL;
    regs[REG_CSGSFS] = WF_USER_CS | (greg_t)WF_USER_SS << SS_SHIFT;
}

void wf_divert_to_attend(ucontext_t *context, struct wf_frame *frame) {
    if (wf_interrupted_leaving(context) || wf_interrupted_program(context, frame))
        wf_divert_to_gate(context, frame, WF_GATE_ATTEND);
}

bool wf_refuse_trapped_call(ucontext_t *context, long result) {
    context->uc_mcontext.gregs[REG_RAX] = result;
    return wf_interrupted_pc(context) == (uintptr_t)wf_syscall_window_end;
}

void wf_complete_trapped_call(ucontext_t *context, bool compat) {
    greg_t *r = context->uc_mcontext.gregs;
    if (!compat) {
        struct wf_call call = {
            r[REG_RAX], {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}};
        bool own = call.nr == SYS_clock_gettime; /* made by the vDSO for weft */
        r[REG_RAX] = own ? wf_syscall(&call) : wf_syscall_for_program(&call);
        return;
    }
    register greg_t sixth __asm__("r12") = r[REG_RBP];
    __asm__ volatile("xchg %%r12, %%rbp; int $0x80; xchg %%r12, %%rbp"
                     : "+a"(r[REG_RAX]), "+r"(sixth)
                     : "b"(r[REG_RBX]), "c"(r[REG_RCX]), "d"(r[REG_RDX]), "S"(r[REG_RSI]),
                       "D"(r[REG_RDI])
                     : "r8", "r9", "r10", "r11", "memory");
}

struct wf_fault_detail wf_fault_detail(const ucontext_t *context) {
    const greg_t *regs = context->uc_mcontext.gregs;
    return (struct wf_fault_detail){regs[REG_ERR], regs[REG_TRAPNO], regs[REG_CR2]};
}
