#include "shim/gate/gate.h"

#include "runtime/arch/segments.h"
#include "runtime/arch/vectors.h"
#include "runtime/core/current.h"
#include "runtime/park/bind.h"
#include "runtime/policy/next.h"
#include "shim/core/arguments.h"
#include "shim/rewrite/rewrite.h"
#include "shim/seccomp/filter.h"
#include "shim/signal/signal.h"
#include "shim/thread/carrier.h"
#include "shim/thread/clone.h"
#include "shim/thread/task.h"

#define WF_SYSCALL(name, handler) wf_call_handler wf_call_##handler;
#include "shim/gate/syscalls.def"
#undef WF_SYSCALL

static wf_call_handler *const handlers[WF_SYSCALL_LIMIT] = {
#define WF_SYSCALL(name, handler) [SYS_##name] = wf_call_##handler,
#include "shim/gate/syscalls.def"
#undef WF_SYSCALL
};

/* A call that the thread's filters refuse goes to the kernel as it is, to meet its fate there. */
static long screen(struct wf_thread *thread, struct wf_call *call) {
    wf_call_handler *handler = handlers[call->nr];
    return handler && !wf_filters_refuse(thread, call) ? handler(thread, call)
                                                       : wf_forward(thread, call);
}

__extension__ static wf_call_handler *const screening[WF_SYSCALL_LIMIT] = {
    [0 ... WF_SYSCALL_LIMIT - 1] = screen};
static wf_call_handler *const *table = handlers; /* atomic */

/* Once there is a filter, each call that weft would answer is first put to it. */
long wf_call_may_filter(struct wf_thread *thread, struct wf_call *call) {
    if (!wf_installs_filter(call))
        return call->nr == SYS_prctl ? wf_prctl_call(thread, call) : wf_forward(thread, call);
    wf_store(&table, screening);
    return wf_install_filter(thread, call);
}

long wf_call_slow(struct wf_thread *thread, struct wf_call *call) {
    return wf_forward_slow(thread, call);
}

static WF_NOINLINE void finish_unusually(struct wf_thread *thread, long result) {
    struct wf_frame *frame = &thread->g.frame;
    if (thread->delivery->filtered)
        wf_signal_take_filtered(thread);
    else if (result == -WF_ERESTARTSYS && !(thread->delivery->action.flags & SA_RESTART))
        wf_frame_set_result(frame, -EINTR);
    else if (result == -WF_ERESTARTSYS || result == -WF_ERESTARTNOINTR)
        wf_frame_restart_call(frame);
    else if (result != -WF_EKEEP)
        wf_frame_set_result(frame, result);
}

static inline void answer(struct wf_thread *thread, int reason) {
    struct wf_call call;
    wf_frame_get_call(&thread->g.frame, &call);
    long result;
    wf_call_handler *handler =
        wf_likely((unsigned long)call.nr < WF_SYSCALL_LIMIT) ? wf_load(&table)[call.nr] : NULL;
    if (handler)
        result = handler(thread, &call);
    else if (call.nr == WF_CHECKPOINT && reason == WF_GATE_CALL)
        result =
            call.arg[0] && wf_interrupted(&thread->g) && wf_signal_take(thread) ? call.arg[0] : 0;
    else
        result = wf_forward(thread, &call);
    if (wf_likely(result > -WF_ERESTARTSYS && !thread->delivery->filtered))
        wf_frame_set_result(&thread->g.frame, result);
    else
        finish_unusually(thread, result);
}

/* A rewritten site finds its G through the TLS, and the rewriter's libraries use that too. */
static bool has_own_tls(const struct wf_frame *frame) {
    const struct wf_frame *found;
    return wf_user_copy(&found, wf_current_frame_in(wf_tls_base()), sizeof(void *)) &&
           found == frame;
}

/* Before the call, which may never come back. A return from a handler is left as unwinders know
 * it, and a clone's child must inherit the floating-point modes that saving the vectors resets. */
static WF_NOINLINE void note_trap(struct wf_thread *thread) {
    struct wf_frame *frame = &thread->g.frame;
    struct wf_call call;
    wf_frame_get_call(frame, &call);
    if (call.nr == SYS_rt_sigreturn || wf_is_filtered(thread) || !has_own_tls(frame)) return;
    wf_rewrite_note_trap(&thread->g, frame->regs.pc - WF_SYSCALL_LENGTH);
    wf_vectors_restore(frame);
}

/* Leaves its M without selectors, or the next G there would take them for its own. */
static WF_NOINLINE bool bind_with_selectors(struct wf_g *g) {
    if (wf_load(&g->binding) == WF_BOUND_OTHER) return true;
    struct wf_selectors selectors = wf_selectors_get();
    wf_selectors_set((struct wf_selectors){0});
    bool bound = wf_bind(g, g, WF_BOUND_OTHER);
    wf_selectors_set(selectors);
    wf_vectors_restore(&g->frame); /* as in note_trap */
    return bound;
}

static WF_NOINLINE void bind_for_call(struct wf_g *g) {
    if (bind_with_selectors(g))
        wf_frame_restart_call(&g->frame);
    else
        wf_frame_set_result(&g->frame, -ENOMEM);
}

static inline void start(struct wf_thread *thread) {
    bool killed = wf_load(&thread->g.frame.attention) & WF_ATTEND_END;
    if (thread->carrier && !killed) wf_carrier_board(thread);
    wf_finish_first_switch(thread->g.m);
    if (wf_unlikely(killed)) wf_thread_exit(thread, WF_KILLED_BY_FILTER);
}

static WF_NOINLINE void attend(struct wf_thread *thread) {
    struct wf_g *g = &thread->g;
    if (wf_load(&g->frame.attention) & (WF_ATTEND_RESCHEDULE | WF_ATTEND_MAKE_WAY))
        wf_reschedule(g);
    if (!(thread->delivery->ready || wf_interrupted(g)) || !wf_signal_take(thread)) return;
    /* A step from the original would only jump to the copy again. */
    if (!wf_frame_single_steps(&g->frame)) g->frame.regs.pc = wf_original_pc(g->frame.regs.pc);
    wf_signals_deliver(thread);
}

void wf_gate_run(struct wf_frame *frame, int reason) {
    struct wf_thread *thread = (struct wf_thread *)frame;
    struct wf_delivery delivery;
    delivery.ready = delivery.restore_mask = delivery.filtered = false;
    delivery.cut_short = delivery.called_back = false;
    thread->delivery = &delivery;
    frame->in_gate = true;
    frame->vectors =
        reason == WF_GATE_CALL || reason == WF_GATE_START ? WF_VECTORS_DEAD : WF_VECTORS_LIVE;

    if (wf_unlikely(reason == WF_GATE_FAULT)) wf_signal_take_fault(thread); /* before any switch */
    if (wf_unlikely(wf_selectors_in_use()) && reason != WF_GATE_START)
        bind_with_selectors(&thread->g);
    if (wf_unlikely(reason == WF_GATE_TRAP)) note_trap(thread);
    if (wf_likely(reason <= WF_GATE_TRAP))
        answer(thread, reason);
    else if (reason == WF_GATE_START)
        start(thread);
    else if (reason == WF_GATE_BIND)
        bind_for_call(&thread->g);

    if (wf_unlikely(wf_load(&frame->attention) || delivery.ready)) attend(thread);
    wf_vectors_restore(frame);
    frame->in_gate = false;
    thread->delivery = NULL;
}
