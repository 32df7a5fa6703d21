/* Running the program's handlers, and returning from them. */
#include "runtime/base/report.h"
#include "runtime/mem/stack.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

static bool dequeue(struct wf_thread *thread, siginfo_t *info) {
    struct wf_thread_signals *signals = &thread->signals;
    uint64_t open = ~signals->mask & ~signals->awaited;
    if (wf_queue_take(thread, open, info)) return true;
    uint64_t chosen = wf_load(&signals->chosen) & ~signals->awaited;
    if (!chosen) return false;
    /* Each SIGCHLD may be for another thread, so they come only by way of the router. */
    uint64_t sorted = wf_children_are_sorted() ? WF_SIGNAL_BIT(SIGCHLD) : 0;
    if (wf_process_take(chosen & open & ~sorted, info)) return true;
    if (wf_process_take_caught(chosen & open & sorted, info)) {
        wf_and(&signals->chosen, ~sorted);
        wf_signals_route(thread->g.m);
        return true;
    }
    /* It stays chosen until it can take no more; what is left then needs another thread. */
    wf_and(&signals->chosen, ~chosen);
    wf_signals_route(thread->g.m);
    return false;
}

bool wf_signal_take(struct wf_thread *thread) {
    struct wf_delivery *delivery = thread->delivery;
    if (delivery->ready) return true;
    wf_and(&thread->g.frame.attention, ~WF_ATTEND_INTERRUPT);
    wf_aimed_follow(thread);
    while (dequeue(thread, &delivery->info)) {
        if (wf_action_take(delivery->info.si_signo, &delivery->action)) {
            delivery->fault = (struct wf_fault_detail){0};
            return delivery->ready = true;
        }
        wf_action_default(delivery->info.si_signo, &delivery->info);
    }
    return false;
}

/* The signal in delivery->info cannot wait: without a handler that can run, it is fatal. */
static void force(struct wf_thread *thread, struct wf_fault_detail detail) {
    struct wf_delivery *delivery = thread->delivery;
    int signal = delivery->info.si_signo;
    if (thread->signals.mask & WF_SIGNAL_BIT(signal) || !wf_action_take(signal, &delivery->action))
        wf_die_of(signal);
    delivery->fault = detail;
    delivery->ready = true;
}

static void force_bad_frame(struct wf_thread *thread) {
    thread->delivery->info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    force(thread, (struct wf_fault_detail){0});
}

void wf_signal_take_fault(struct wf_thread *thread) {
    const struct wf_fault *fault = (struct wf_fault *)thread->g.frame.stack;
    siginfo_t *info = &thread->delivery->info;
    *info = fault->info;
    /* Natively the guard is a mapping, and so a protection fault. */
    if (info->si_signo == SIGSEGV && info->si_code == SEGV_MAPERR && wf_stack_find(info->si_addr))
        info->si_code = SEGV_ACCERR;
    force(thread, fault->detail);
}

void wf_signal_take_filtered(struct wf_thread *thread) {
    thread->delivery->info.si_call_addr = (void *)thread->g.frame.regs.pc;
    force(thread, (struct wf_fault_detail){0});
}

static bool push_frame(struct wf_thread *thread) {
    struct wf_delivery *delivery = thread->delivery;
    struct wf_thread_signals *signals = &thread->signals;
    struct wf_signal_state state = {delivery->restore_mask ? delivery->saved_mask : signals->mask,
                                    signals->alt_stack};
    uintptr_t top = thread->g.frame.regs.sp - WF_RED_ZONE, floor = 0;
    if (wf_on_alt_stack(thread, thread->g.frame.regs.sp)) {
        floor = (uintptr_t)state.alt_stack.ss_sp;
    } else if (delivery->action.flags & SA_ONSTACK && state.alt_stack.ss_size) {
        floor = (uintptr_t)state.alt_stack.ss_sp;
        top = floor + state.alt_stack.ss_size;
    }
    if (!(delivery->action.flags & WF_SA_RESTORER) ||
        !wf_sigframe_push(&thread->g.frame, top, floor, &delivery->action, &delivery->info, &state,
                          &delivery->fault))
        return false;
    delivery->restore_mask = false;
    if (state.alt_stack.ss_flags & SS_AUTODISARM)
        signals->alt_stack = (stack_t){.ss_flags = SS_DISABLE};
    uint64_t itself =
        delivery->action.flags & SA_NODEFER ? 0 : WF_SIGNAL_BIT(delivery->info.si_signo);
    wf_mask_set(thread, signals->mask | delivery->action.mask | itself, false);
    return true;
}

void wf_signals_deliver(struct wf_thread *thread) {
    struct wf_delivery *delivery = thread->delivery;
    while (wf_signal_take(thread)) {
        delivery->ready = false;
        if (push_frame(thread)) continue;
        if (delivery->info.si_signo == SIGSEGV) wf_die_of(SIGSEGV);
        force_bad_frame(thread);
    }
}

long wf_call_rt_sigreturn(struct wf_thread *thread, struct wf_call *call) {
    (void)call;
    struct wf_signal_state state;
    if (wf_sigframe_pop(&thread->g.frame, &state)) {
        wf_mask_set(thread, state.mask, false);
        wf_alt_stack_set(thread, &state.alt_stack);
    } else {
        force_bad_frame(thread);
    }
    return -WF_EKEEP;
}
