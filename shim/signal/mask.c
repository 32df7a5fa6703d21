/* A thread's mask and alternate stack, and the calls that wait for a signal. */
#include "runtime/park/park.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

#define KERNEL_MINSIGSTKSZ 2048

/* With `peek`, a signal that is pending for the process goes to this thread before it returns,
 * even if sysmon has not heard of it yet. */
void wf_mask_set(struct wf_thread *thread, uint64_t mask, bool peek) {
    struct wf_thread_signals *signals = &thread->signals;
    mask &= ~WF_UNBLOCKABLE;
    uint64_t opened = signals->mask & ~mask;
    if (!opened) {
        wf_store(&signals->mask, mask);
        wf_aimed_follow(thread);
        return;
    }
    wf_store(&signals->mask, mask);
    wf_solo_fence(); /* a sender sees the mask, or we see its signal */
    wf_aimed_follow(thread);
    uint64_t process = opened & (peek ? wf_process_peek() : wf_load(&wf_process_pending));
    if (wf_unlikely(process)) {
        if (peek)
            wf_or(&signals->chosen, process);
        else
            wf_signals_route(thread->g.m);
    }
    if (wf_unlikely((wf_load(&signals->pending) | wf_load(&signals->chosen)) & ~mask))
        wf_or(&thread->g.frame.attention, WF_ATTEND_INTERRUPT);
}

long wf_call_rt_sigprocmask(struct wf_thread *thread, struct wf_call *call) {
    const void *given = (void *)call->arg[1];
    uint64_t old = thread->signals.mask, set;
    if (call->arg[3] != sizeof set) return -EINVAL;
    if (given) {
        int how = (int)call->arg[0];
        if (!wf_user_load64(given, &set)) return -EFAULT;
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) return -EINVAL;
        /* Only glibc blocks its cancellation signal, for a moment, twice for each new thread. */
        bool peek = !(old & WF_SIGNAL_BIT(WF_SIGCANCEL));
        wf_mask_set(thread,
                    how == SIG_BLOCK     ? old | set
                    : how == SIG_UNBLOCK ? old & ~set
                                         : set,
                    peek);
    }
    return call->arg[2] && !wf_user_store64((void *)call->arg[2], old) ? -EFAULT : 0;
}

long wf_mask_borrow(struct wf_thread *thread, const void *set, long size) {
    uint64_t mask;
    if (size != sizeof mask) return -EINVAL;
    if (!wf_user_load64(set, &mask)) return -EFAULT;
    thread->delivery->saved_mask = thread->signals.mask;
    thread->delivery->restore_mask = true;
    wf_mask_set(thread, mask, true);
    return 0;
}

void wf_mask_restore(struct wf_thread *thread) {
    if (!thread->delivery->restore_mask) return;
    thread->delivery->restore_mask = false;
    wf_mask_set(thread, thread->delivery->saved_mask, false);
}

long wf_call_rt_sigpending(struct wf_thread *thread, struct wf_call *call) {
    uint64_t pending =
        (wf_load(&thread->signals.pending) | wf_process_peek()) & thread->signals.mask;
    if ((size_t)call->arg[1] > sizeof pending) return -EINVAL;
    return wf_user_copy((void *)call->arg[0], &pending, (size_t)call->arg[1]) ? 0 : -EFAULT;
}

long wf_call_pause(struct wf_thread *thread, struct wf_call *call) {
    (void)call;
    while (!wf_signal_take(thread)) wf_sleep(&thread->g, WF_NO_DEADLINE);
    return -EINTR;
}

long wf_call_rt_sigsuspend(struct wf_thread *thread, struct wf_call *call) {
    long error = wf_mask_borrow(thread, (void *)call->arg[0], call->arg[1]);
    return error ? error : wf_call_pause(thread, call);
}

static long await(struct wf_thread *thread, uint64_t set, struct wf_deadline deadline,
                  siginfo_t *info) {
    for (bool expired = !wf_deadline_left(deadline);;) {
        bool interrupted = wf_signal_take(thread);
        if (wf_queue_take(thread, set, info) || wf_process_take(set, info)) return info->si_signo;
        if (expired) return -EAGAIN;
        if (interrupted) return -EINTR;
        expired = wf_sleep(&thread->g, deadline) == WF_TIMED_OUT;
    }
}

long wf_call_rt_sigtimedwait(struct wf_thread *thread, struct wf_call *call) {
    uint64_t set;
    struct wf_deadline deadline;
    if (call->arg[3] != sizeof set) return -EINVAL;
    if (!wf_user_load64((void *)call->arg[0], &set)) return -EFAULT;
    long result = wf_read_timeout((void *)call->arg[2], &deadline);
    if (result) return result;

    siginfo_t info;
    wf_store_fenced(&thread->signals.awaited, set & ~WF_UNBLOCKABLE);
    result = await(thread, set & ~WF_UNBLOCKABLE, deadline, &info);
    wf_store_fenced(&thread->signals.awaited, 0);
    /* What it was chosen for and has not taken needs another thread, or its own handler. */
    if (wf_load(&thread->signals.chosen) ||
        wf_load(&thread->signals.pending) & ~thread->signals.mask)
        wf_or(&thread->g.frame.attention, WF_ATTEND_INTERRUPT);
    if (result > 0 && call->arg[1] && !wf_user_copy((void *)call->arg[1], &info, sizeof info))
        return -EFAULT;
    return result;
}

bool wf_on_alt_stack(const struct wf_thread *thread, uintptr_t sp) {
    const stack_t *stack = &thread->signals.alt_stack;
    return !(stack->ss_flags & SS_AUTODISARM) && sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

long wf_alt_stack_set(struct wf_thread *thread, const stack_t *stack) {
    unsigned mode = stack->ss_flags & ~SS_AUTODISARM;
    if (wf_on_alt_stack(thread, thread->g.frame.regs.sp)) return -EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK) return -EINVAL;
    if (mode != SS_DISABLE && stack->ss_size < KERNEL_MINSIGSTKSZ) return -ENOMEM;
    thread->signals.alt_stack =
        mode == SS_DISABLE ? (stack_t){.ss_flags = stack->ss_flags} : *stack;
    return 0;
}

long wf_call_sigaltstack(struct wf_thread *thread, struct wf_call *call) {
    stack_t old = thread->signals.alt_stack, wanted;
    int in_use = wf_on_alt_stack(thread, thread->g.frame.regs.sp) ? SS_ONSTACK : 0;
    old.ss_flags = (int)(old.ss_flags & SS_AUTODISARM) | (old.ss_size ? in_use : SS_DISABLE);
    if (call->arg[0]) {
        if (!wf_user_copy(&wanted, (void *)call->arg[0], sizeof wanted)) return -EFAULT;
        long error = wf_alt_stack_set(thread, &wanted);
        if (error) return error;
    }
    return call->arg[1] && !wf_user_copy((void *)call->arg[1], &old, sizeof old) ? -EFAULT : 0;
}
