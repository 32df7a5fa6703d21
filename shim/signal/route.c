/* Signals that are pending for the process: finding a thread for each, as the kernel would.
 *
 * A router publishes the pending set and then reads the threads' masks; a thread publishes its new
 * mask and then reads the set. So a signal that nobody could take is seen by whoever unblocks it.
 */
#include "runtime/base/text.h"
#include "shim/core/calls.h"
#include "shim/signal/internal.h"

#include <sys/wait.h>

#define CPU_TIME_SIGNALS (WF_SIGNAL_BIT(SIGPROF) | WF_SIGNAL_BIT(SIGVTALRM))

WF_STATE uint64_t wf_process_pending;

static WF_STATE struct {
    struct wf_lock lock;
    unsigned turn; /* guarded by lock */
} router;

/* Signals that have left the kernel's queue without a thread to go to: the reserved ones, which
 * no M blocks, and others in the moments when an M has the program's mask. A signal handler fills
 * a slot and then sets its bit; takers clear the bit under the router's lock. */
static WF_STATE struct {
    uint64_t set;
    char info[WF_SIGNALS][WF_SIGINFO_BYTES];
} caught;

void wf_process_catch(const siginfo_t *info) {
    uint64_t bit = WF_SIGNAL_BIT(info->si_signo);
    if (wf_load(&caught.set) & bit) return;
    __builtin_memcpy(caught.info[info->si_signo - 1], info, WF_SIGINFO_BYTES);
    wf_or(&caught.set, bit);
}

uint64_t wf_process_peek(void) {
    uint64_t pending = 0;
    wf_sys(rt_sigpending, &pending, sizeof pending);
    return (pending & ~WF_RESERVED_SIGNALS) | wf_load(&caught.set);
}

static bool take_caught_locked(uint64_t set, siginfo_t *info) {
    set &= wf_load_acquire(&caught.set);
    if (!set) return false;
    int signal = wf_first_signal(set);
    __builtin_memset(info, 0, sizeof *info);
    __builtin_memcpy(info, caught.info[signal - 1], WF_SIGINFO_BYTES);
    wf_and(&caught.set, ~WF_SIGNAL_BIT(signal));
    return true;
}

bool wf_process_take(uint64_t set, siginfo_t *info) {
    if (wf_load(&caught.set) & set) {
        wf_lock(&router.lock, WF_RANK_SIGNAL_ROUTE);
        bool taken = take_caught_locked(set, info);
        wf_unlock(&router.lock, WF_RANK_SIGNAL_ROUTE);
        if (taken) return true;
    }
    return wf_kernel_dequeue(set & ~WF_RESERVED_SIGNALS, info);
}

static bool wants(struct wf_g *g, uint64_t bit) {
    const struct wf_thread_signals *signals = &wf_thread_of(g)->signals;
    return wf_load(&g->tid) && (~wf_load(&signals->mask) | wf_load(&signals->awaited)) & bit;
}

static struct wf_thread *choose_locked(uint64_t bit) {
    struct wf_g *g = bit & CPU_TIME_SIGNALS ? wf_g_running(router.turn++) : NULL;
    if (!g || !wants(g, bit)) g = wf_main_g();
    for (uint32_t index = 0; g && !wants(g, bit);) g = wf_g_next(&index);
    return wf_thread_of(g);
}

/* For a signal that has no handler, and that some thread leaves unblocked. */
static void dispose_locked(int signal) {
    uint64_t bit = WF_SIGNAL_BIT(signal);
    siginfo_t info;
    bool was_caught = take_caught_locked(bit, &info);
    if (!(wf_load(&wf_ignored_signals) & bit)) wf_action_default(signal, was_caught ? &info : NULL);
    while (wf_load(&wf_ignored_signals) & bit &&
           wf_kernel_dequeue(bit & ~WF_RESERVED_SIGNALS, &info))
        continue;
}

static void route_locked(struct wf_m *self, int signal) {
    uint64_t bit = WF_SIGNAL_BIT(signal);
    for (struct wf_thread *thread; (thread = choose_locked(bit));) {
        if (!((wf_load(&thread->signals.mask) | wf_load(&wf_handled_signals)) & bit)) {
            dispose_locked(signal);
            if (!(wf_load(&wf_handled_signals) & bit)) return;
        }
        wf_or(&thread->signals.chosen, bit); /* an exiting thread sees this, or we see it gone */
        if (!wf_load(&thread->g.tid)) continue;
        wf_interrupt(self, &thread->g);
        return;
    }
}

void wf_signals_route(struct wf_m *self) {
    wf_lock(&router.lock, WF_RANK_SIGNAL_ROUTE);
    uint64_t pending = wf_process_peek();
    wf_store_fenced(&wf_process_pending, pending);
    for (; pending; pending &= pending - 1) route_locked(self, __builtin_ctzl(pending) + 1);
    wf_unlock(&router.lock, WF_RANK_SIGNAL_ROUTE);
}

void wf_signals_catch_up(struct wf_thread *thread) {
    if (thread == wf_main_thread() && wf_load(&wf_handled_signals) & ~WF_GLIBC_SIGNALS &&
        !wf_is_filtered(thread) && wf_process_peek() & ~thread->signals.mask)
        wf_signals_route(thread->g.m);
}

/* Only /proc tells the signals that are pending for a task from the process's. */
void wf_signals_adopt(void) {
    for (uint64_t own; wf_file_field("/proc/self/status", "SigPnd:", 16, &own) &&
                       wf_signal_collect(wf_leader(), wf_main_thread(), own & -own);)
        continue;
}

static long peek_without_leader(void *unused) {
    (void)unused;
    return (long)wf_process_peek();
}

static void leader_signalled(struct wf_m *leader) {
    if (!wf_process_peek()) return;
    wf_company_join(leader);
    uint64_t shared = (uint64_t)wf_m_call(leader, wf_sysmon(), peek_without_leader, NULL);
    if (wf_process_peek() & ~shared) wf_signals_adopt();
    wf_company_leave();
}

void wf_signals_arrived(struct wf_m *self) {
    if (self == wf_leader()) {
        leader_signalled(self);
        return;
    }
    wf_timer_signals_pass_on(self);
    wf_signals_route(self);
}

/* The lock that each caller has just taken is the fence between the tid and this load. */
static inline void pass_on_chosen(struct wf_thread *thread) {
    if (wf_unlikely(wf_load(&thread->signals.chosen)) && wf_swap(&thread->signals.chosen, 0))
        wf_signals_route(thread->g.m);
}

void wf_signals_end(struct wf_thread *thread) {
    wf_queue_clear(thread);
    pass_on_chosen(thread);
}

bool wf_signals_end_if_none(struct wf_thread *thread) {
    int tid = thread->g.tid;
    wf_store(&thread->g.tid, 0);
    wf_lock(&thread->signals.lock, WF_RANK_G_SIGNALS);
    bool none = !thread->signals.pending;
    if (!none) wf_store(&thread->g.tid, tid);
    wf_unlock(&thread->signals.lock, WF_RANK_G_SIGNALS);
    if (none) pass_on_chosen(thread);
    return none;
}

/* wait4 and waitid: the child's SIGCHLD was sent before the call returned. */
long wf_call_wait(struct wf_thread *thread, struct wf_call *call) {
    bool blocks = !(call->arg[call->nr == SYS_wait4 ? 2 : 3] & WNOHANG);
    long result = blocks ? wf_forward_slow(thread, call) : wf_forward(thread, call);
    if (result >= 0 && !wf_is_filtered(thread) && wf_process_peek()) wf_signals_route(thread->g.m);
    return result;
}
