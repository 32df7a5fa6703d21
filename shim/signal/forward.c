/* Passing a call to the kernel so that the program sees only its own signals interrupt it. */
#include "runtime/park/park.h"
#include "runtime/policy/kernel.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

#define TERMINAL_SIGNALS (WF_SIGNAL_BIT(SIGTTIN) | WF_SIGNAL_BIT(SIGTTOU))

/* The kernel sends these to the calling task, in the process's own name. One that has come from
 * elsewhere was the process's, and stays so. */
static void collect(struct wf_thread *thread, uint64_t set) {
    siginfo_t info;
    if (!wf_kernel_dequeue(set, &info)) return;
    if (info.si_code == SI_USER && info.si_pid == wf_pid()) {
        wf_queue_put(thread->g.m, thread, thread->g.tid, &info);
    } else {
        wf_process_catch(&info, 0);
        wf_signals_route(thread->g.m);
    }
}

void wf_after_write_error(struct wf_thread *thread, long result) {
    if (result == -EPIPE) collect(thread, WF_SIGNAL_BIT(SIGPIPE));
    if (result == -EFBIG) collect(thread, WF_SIGNAL_BIT(SIGXFSZ));
}

long wf_call_bulk_write(struct wf_thread *thread, struct wf_call *call) {
    long result = wf_forward(thread, call);
    if (result > 0) collect(thread, WF_SIGNAL_BIT(SIGPIPE) | WF_SIGNAL_BIT(SIGXFSZ));
    return result;
}

/* After an interruption: whether it was for a signal of the program's. If not, the call goes on. */
static bool ends_call(struct wf_thread *thread) {
    struct wf_delivery *delivery = thread->delivery;
    if (wf_load(&thread->g.frame.attention) & WF_ATTEND_MAKE_WAY) {
        if (!delivery->called_back) delivery->called_back_at = wf_stamp();
        delivery->called_back = true;
        wf_make_way(&thread->g, wf_stamp() - delivery->called_back_at);
    }
    return wf_signal_take(thread);
}

/* A signal for the process can end the call of one M and then be taken by another. */
static inline void note_cut(struct wf_thread *thread, long result, bool kicked) {
    if (wf_likely(!kicked && !wf_load(&wf_process.has_strays)) || result <= 0) return;
    thread->delivery->cut_short = true;
    thread->delivery->moved = result;
}

bool wf_only_weft_cut_short(struct wf_thread *thread, long result) {
    return thread->delivery->moved == result && !ends_call(thread);
}

static inline long forward(struct wf_thread *thread, const struct wf_call *call, bool slow) {
    for (;;) {
        bool kicked;
        long result = wf_kernel_call(&thread->g, call, slow, &kicked);
        note_cut(thread, result, kicked);
        if (wf_likely(result >= 0)) return result;
        wf_after_write_error(thread, result);
        if (!wf_was_interrupted(result, kicked) || ends_call(thread)) return result;
    }
}

long wf_forward(struct wf_thread *thread, struct wf_call *call) {
    return forward(thread, call, false);
}

long wf_forward_slow(struct wf_thread *thread, struct wf_call *call) {
    long result = forward(thread, call, true);
    wf_signals_catch_up(thread);
    return result;
}

long wf_syscall_lending(struct wf_thread *thread, const struct wf_call *call) {
    if (wf_likely(!wf_signals_held(thread))) return wf_syscall(call);
    struct wf_loan loan;
    wf_signals_lend(thread, &loan);
    long result = wf_syscall(call);
    wf_signals_recall(thread, &loan);
    return result;
}

bool wf_forward_lending(struct wf_thread *thread, const struct wf_call *call, bool slow,
                        long *result) {
    struct wf_loan loan;
    bool kicked, lends = wf_signals_held(thread);
    if (lends) wf_signals_lend(thread, &loan);
    *result = wf_kernel_call(&thread->g, call, slow, &kicked);
    if (lends) wf_signals_recall(thread, &loan);
    return !wf_was_interrupted(*result, kicked) || ends_call(thread);
}

long wf_forward_terminal(struct wf_thread *thread, struct wf_call *call) {
    for (;;) {
        bool kicked;
        wf_set_task_mask(wf_m_mask(thread->g.m) & ~(TERMINAL_SIGNALS & ~thread->signals.mask));
        long result = wf_kernel_call(&thread->g, call, false, &kicked);
        wf_set_task_mask(wf_m_mask(thread->g.m));
        note_cut(thread, result, kicked);
        if (!wf_was_interrupted(result, kicked)) return result;
        wf_signals_route(thread->g.m);
        if (ends_call(thread)) return result;
    }
}
