/* Signals that are pending for the process: finding a thread for each, as the kernel would.
 *
 * A router publishes the pending set and then reads the threads' masks; a thread publishes its new
 * mask and then reads the set. So a signal that nobody could take is seen by whoever unblocks it.
 */
#include "runtime/base/text.h"
#include "runtime/core/cputime.h"
#include "runtime/park/park.h"
#include "runtime/task/kick.h"
#include "shim/core/arguments.h"
#include "shim/signal/internal.h"

WF_STATE uint64_t wf_process_pending;

static WF_STATE struct wf_lock router_lock;

/* Signals that have left the kernel's queue without a thread to go to: those that no M blocks, a
 * SIGCHLD that is being sorted, and others in the moments when an M has the program's mask. Whoever
 * claims a slot fills it and then sets its bit; takers clear both under the router's lock. */
static WF_STATE struct {
    uint64_t claimed, set;
    int preferred[WF_SIGNALS];
    char info[WF_SIGNALS][WF_SIGINFO_BYTES];
} caught;

void wf_process_catch(const siginfo_t *info, int preferred) {
    uint64_t bit = WF_SIGNAL_BIT(info->si_signo);
    if (wf_or(&caught.claimed, bit) & bit) return; /* a standard signal is pending only once */
    __builtin_memcpy(caught.info[info->si_signo - 1], info, WF_SIGINFO_BYTES);
    caught.preferred[info->si_signo - 1] = preferred;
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
    wf_and(&caught.claimed, ~WF_SIGNAL_BIT(signal));
    return true;
}

bool wf_process_take_caught(uint64_t set, siginfo_t *info) {
    if (!(wf_load(&caught.set) & set)) return false;
    wf_lock(&router_lock, WF_RANK_SIGNAL_ROUTE);
    bool taken = take_caught_locked(set, info);
    wf_unlock(&router_lock, WF_RANK_SIGNAL_ROUTE);
    return taken;
}

bool wf_process_take(uint64_t set, siginfo_t *info) {
    return wf_process_take_caught(set, info) || wf_kernel_dequeue(set & ~WF_RESERVED_SIGNALS, info);
}

static bool wants(struct wf_g *g, uint64_t bit) {
    const struct wf_thread_signals *signals = &wf_thread_of(g)->signals;
    return wf_load(&g->tid) && (~wf_load(&signals->mask) | wf_load(&signals->awaited)) & bit;
}

/* As the kernel: the thread that the signal came for, or else the main one, or else any. */
static struct wf_thread *choose_locked(uint64_t bit, struct wf_g *preferred) {
    struct wf_g *g = preferred && wants(preferred, bit) ? preferred : wf_main_g();
    for (uint32_t index = 0; g && !wants(g, bit);) g = wf_g_next(&index);
    return wf_thread_of(g);
}

/* Returns the tid that the next SIGCHLD is for, as wf_children_parent_of does. */
static int sort_child_locked(void) {
    uint64_t bit = WF_SIGNAL_BIT(SIGCHLD);
    siginfo_t info;
    if (!(wf_load_acquire(&caught.set) & bit)) {
        if (!choose_locked(bit, NULL) || !wf_kernel_dequeue(bit, &info)) return WF_NOT_YET_KNOWN;
        wf_process_catch(&info, 0);
    }
    __builtin_memcpy(&info, caught.info[SIGCHLD - 1], WF_SIGINFO_BYTES);
    return info.si_code > 0 ? wf_children_parent_of(info.si_pid) : 0;
}

static int preferred_locked(struct wf_m *self, int signal) {
    uint64_t bit = WF_SIGNAL_BIT(signal);
    if (signal == SIGCHLD && wf_children_are_sorted()) return sort_child_locked();
    bool is_caught = wf_load_acquire(&caught.set) & bit;
    if (is_caught && caught.preferred[signal - 1]) return caught.preferred[signal - 1];
    struct wf_g *g = wf_load(&wf_cpu_signals) & bit ? wf_g_latest_on_cpu(self) : NULL;
    return g ? wf_load(&g->tid) : 0;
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
    int preferred = preferred_locked(self, signal);
    if (preferred == WF_NOT_YET_KNOWN) return;
    for (struct wf_thread *thread; (thread = choose_locked(bit, wf_g_find(preferred)));) {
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
    wf_lock(&router_lock, WF_RANK_SIGNAL_ROUTE);
    uint64_t pending = wf_process_peek();
    wf_store_fenced(&wf_process_pending, pending);
    for (; pending; pending &= pending - 1) route_locked(self, __builtin_ctzl(pending) + 1);
    wf_unlock(&router_lock, WF_RANK_SIGNAL_ROUTE);
}

void wf_signals_catch_up(struct wf_thread *thread) {
    if (thread == wf_main_thread() && wf_load(&wf_handled_signals) & ~WF_GLIBC_SIGNALS &&
        wf_process_peek() & ~thread->signals.mask)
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
    wf_aimed_stirred();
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
