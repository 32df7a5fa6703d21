/* The program's dispositions.
 *
 * The kernel has the same ones wherever they are SIG_DFL or SIG_IGN, so default actions and the
 * treatment of children stay its business. For a handler, and for the signals that Ms never block,
 * it has weft's handler instead. */
#include "runtime/base/report.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

#define IGNORED_BY_DEFAULT                                                                         \
    (WF_SIGNAL_BIT(SIGCHLD) | WF_SIGNAL_BIT(SIGURG) | WF_SIGNAL_BIT(SIGWINCH) |                    \
     WF_SIGNAL_BIT(SIGCONT))
#define CHILD_FLAGS (SA_NOCLDSTOP | SA_NOCLDWAIT)
#define SA_EXPOSE_TAG_BITS 0x800
#define KNOWN_FLAGS                                                                                \
    (CHILD_FLAGS | SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND |              \
     SA_EXPOSE_TAG_BITS | WF_SA_RESTORER)

static WF_STATE struct wf_lock lock; /* guards actions and writes to the two sets */
static WF_STATE struct wf_sigaction actions[WF_SIGNALS + 1];
WF_STATE uint64_t wf_handled_signals, wf_ignored_signals;

static bool is_handler(const struct wf_sigaction *action) {
    return action->handler > (uintptr_t)SIG_IGN;
}

static bool is_intercepted(int signal) {
    return is_handler(&actions[signal]) || WF_SIGNAL_BIT(signal) & wf_never_blocked();
}

static void tell_kernel(int signal, const struct wf_sigaction *action) {
    wf_sys(rt_sigaction, signal, action, NULL, sizeof action->mask);
}

static void intercept(int signal) {
    /* With SA_RESTART the kernel shows which interrupted calls may be restarted. */
    struct wf_sigaction ours = {(uintptr_t)wf_on_signal,
                                SA_SIGINFO | SA_ONSTACK | SA_RESTART | WF_SA_RESTORER |
                                    (actions[signal].flags & CHILD_FLAGS),
                                (uintptr_t)wf_signal_restorer, ~0UL};
    tell_kernel(signal, &ours);
}

static void record_locked(int signal, const struct wf_sigaction *action) {
    uint64_t bit = WF_SIGNAL_BIT(signal);
    bool ignored = action->handler == (uintptr_t)SIG_IGN ||
                   (action->handler == (uintptr_t)SIG_DFL && bit & IGNORED_BY_DEFAULT);
    actions[signal] = *action;
    wf_store(&wf_handled_signals, (wf_handled_signals & ~bit) | (is_handler(action) ? bit : 0));
    wf_store(&wf_ignored_signals, (wf_ignored_signals & ~bit) | (ignored ? bit : 0));
}

static void set_locked(int signal, const struct wf_sigaction *action) {
    record_locked(signal, action);
    if (!is_intercepted(signal))
        tell_kernel(signal, action);
    else if (!(WF_SIGNAL_BIT(signal) & WF_RESERVED_SIGNALS))
        intercept(signal);
}

void wf_actions_adopt(void) {
    for (int signal = 1; signal <= WF_SIGNALS; signal++) {
        struct wf_sigaction action = {0};
        wf_sys(rt_sigaction, signal, NULL, &action, sizeof action.mask);
        record_locked(signal, &action);
        if (is_intercepted(signal)) intercept(signal);
    }
}

void wf_actions_expose(bool ignored_only) {
    for (int signal = 1; signal <= WF_SIGNALS; signal++)
        if (is_intercepted(signal) &&
            (!ignored_only || actions[signal].handler == (uintptr_t)SIG_IGN))
            tell_kernel(signal, &actions[signal]);
}

void wf_actions_reclaim(void) {
    for (int signal = 1; signal <= WF_SIGNALS; signal++)
        if (is_intercepted(signal) && actions[signal].handler == (uintptr_t)SIG_IGN)
            intercept(signal);
}

struct wf_sigaction wf_action_peek(int signal) {
    return actions[signal];
}

bool wf_action_take(int signal, struct wf_sigaction *action) {
    wf_lock(&lock, WF_RANK_DISPOSITIONS);
    *action = actions[signal];
    if (is_handler(action) && action->flags & SA_RESETHAND) {
        struct wf_sigaction reset = *action;
        reset.handler = (uintptr_t)SIG_DFL;
        set_locked(signal, &reset);
    }
    wf_unlock(&lock, WF_RANK_DISPOSITIONS);
    return is_handler(action);
}

void wf_action_default(int signal, const siginfo_t *info) {
    uint64_t bit = WF_SIGNAL_BIT(signal), mask = 0;
    wf_lock(&lock, WF_RANK_DISPOSITIONS);
    if (!((wf_handled_signals | wf_ignored_signals) & bit)) {
        if (bit & wf_never_blocked()) wf_die_of(signal);
        long tid = wf_sys(gettid);
        if (info && wf_sys(rt_tgsigqueueinfo, wf_pid(), tid, signal, info)) wf_die_of(signal);
        wf_sys(rt_sigprocmask, SIG_UNBLOCK, &bit, &mask, sizeof bit);
        wf_set_task_mask(mask); /* the process has stopped and been continued */
    }
    wf_unlock(&lock, WF_RANK_DISPOSITIONS);
}

long wf_call_rt_sigaction(struct wf_thread *thread, struct wf_call *call) {
    int signal = (int)call->arg[0];
    const void *wanted = (void *)call->arg[1];
    void *previous = (void *)call->arg[2];
    struct wf_sigaction action, old;
    if (call->arg[3] != sizeof action.mask) return -EINVAL;
    if (wanted && !wf_user_copy(&action, wanted, sizeof action)) return -EFAULT;
    if (signal < 1 || signal > WF_SIGNALS) return -EINVAL;
    uint64_t bit = WF_SIGNAL_BIT(signal);
    if (wanted && bit & WF_UNBLOCKABLE) return -EINVAL;

    /* One that came while it was ignored may still be queued, and must not meet the handler. */
    if (wanted && wf_load(&wf_ignored_signals) & bit) wf_signals_route(thread->g.m);
    wf_lock(&lock, WF_RANK_DISPOSITIONS);
    old = actions[signal];
    if (wanted) {
        action.flags &= KNOWN_FLAGS;
        action.mask &= ~WF_UNBLOCKABLE;
        set_locked(signal, &action);
    }
    bool discard = wanted && wf_ignored_signals & bit;
    wf_unlock(&lock, WF_RANK_DISPOSITIONS);
    if (wanted) wf_ticks_open();
    if (discard) wf_queues_discard(thread->g.m, signal);
    return previous && !wf_user_copy(previous, &old, sizeof old) ? -EFAULT : 0;
}
