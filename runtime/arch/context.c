#include "runtime/arch/context.h"

__thread struct wf_frame *wf_current_frame;
void (*wf_gate_handler)(struct wf_frame *frame, int reason);

void wf_gate_first_entry(void);
void wf_stack_first_call(void);

void wf_context_start_in_gate(struct wf_context *context, struct wf_frame *frame) {
    struct wf_switch_frame *top = (struct wf_switch_frame *)frame->stack - 1;
    top->rbx = frame;
    top->resume = wf_gate_first_entry;
    context->sp = top;
}

void wf_context_start_at(struct wf_context *context, void *stack, void (*entry)(void *),
                         void *argument) {
    struct wf_switch_frame *top = (struct wf_switch_frame *)stack - 1;
    *top = (struct wf_switch_frame){.r12 = entry, .rbx = argument, .resume = wf_stack_first_call};
    context->sp = top;
}

void wf_frame_leave_stack(struct wf_frame *frame, void (*entry)(void *), void *argument) {
    struct wf_context there;
    frame->in_gate = true;
    wf_context_start_at(&there, frame->stack, entry, argument);
    wf_stack_switch(&there.sp, there.sp);
    __builtin_unreachable();
}

void wf_context_load_modes(const struct wf_context *from, const struct wf_context *to) {
    if (from->mxcsr != to->mxcsr) __asm__ volatile("ldmxcsr %0" ::"m"(to->mxcsr));
    if (from->x87_control != to->x87_control || from->x87_flags != to->x87_flags) {
        /* Control, status and tag words; the register stack is empty across a call. */
        uint32_t environment[7] = {to->x87_control, to->x87_flags, 0xffff};
        __asm__ volatile("fnclex; fldenv %0" ::"m"(environment));
    }
    if (from->gs != to->gs) __asm__ volatile("wrgsbase %0" ::"r"(to->gs));
    if (from->pkru != to->pkru) __asm__ volatile("wrpkru" ::"a"(to->pkru), "c"(0), "d"(0));
}
