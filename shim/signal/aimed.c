/* Signals that the kernel queues on a bound thread's own task, which blocks them.
 *
 * Unblocking them all would let that task take the process's signals from under the main thread.
 * So it is done only for the signals of files and timers that are known to be aimed at it, and only
 * while the thread itself leaves them unblocked. The handler takes one and blocks the rest again,
 * so that they stay in order until the thread has queued it.
 *
 * Any other, such as one that another process sends with tgkill, is found by sysmon in /proc. */
#include "runtime/base/text.h"
#include "runtime/core/doorbell.h"
#include "runtime/park/bind.h"
#include "runtime/park/park.h"
#include "runtime/task/aside.h"
#include "shim/signal/internal.h"

/* A search waits this many times as long as the previous one took. */
#define THRIFT 64

/* Both atomic. */
static WF_STATE uint64_t aimed_signals;
static WF_STATE bool any_caught;

void wf_aimed_signals_add(uint64_t set) {
    wf_or(&aimed_signals, set & ~(WF_RESERVED_SIGNALS | WF_UNBLOCKABLE));
}

void wf_aim_at(struct wf_thread *thread, struct wf_thread *target, struct wf_m *task) {
    wf_aimed_signals_add(WF_SIGNAL_BIT(SIGIO) | WF_SIGNAL_BIT(SIGURG));
    wf_store(&task->own.takes_aimed, true);
    wf_interrupt(thread->g.m, &target->g);
}

bool wf_aimed_caught(struct wf_m *m, const siginfo_t *info, ucontext_t *context) {
    uint64_t set = wf_load(&aimed_signals);
    struct wf_g *g = wf_load(&m->bound_g);
    if (!g || !wf_load(&m->own.takes_aimed) || !(set & WF_SIGNAL_BIT(info->si_signo))) return false;
    if (m->own.aimed.si_signo)
        wf_sys(rt_tgsigqueueinfo, wf_pid(), m->tid, info->si_signo, info);
    else
        m->own.aimed = *info;
    wf_m_close_to_own(m, set, context);
    wf_or(&g->frame.attention, WF_ATTEND_INTERRUPT);
    /* It may have committed to park, and a handler cannot take the lock that would undo that. */
    if (g->frame.busy && !wf_swap(&any_caught, true)) wf_sysmon_signal();
    return true;
}

static void unpark_if_caught(struct wf_m *m, void *unused) {
    (void)unused;
    struct wf_g *g = wf_load(&m->bound_g);
    if (g && wf_load(&m->own.aimed.si_signo)) wf_interrupt_park(wf_sysmon(), g);
}

void wf_aimed_catch_up(struct wf_thread *thread) {
    struct wf_m *m = thread->g.m;
    if (!wf_load(&m->own.takes_aimed)) return;
    if (wf_load(&m->own.aimed.si_signo)) {
        wf_queue_put(m, thread, thread->g.tid, &m->own.aimed);
        wf_store(&m->own.aimed.si_signo, 0);
    }
    /* What is in its queue already goes first. */
    uint64_t busy = thread->signals.mask | wf_load(&thread->signals.pending);
    wf_m_open_to_own(m, wf_load(&aimed_signals) & ~busy);
}

/* ---- The search. All of this is sysmon's. ---- */

static WF_STATE struct {
    bool listening, stirred;
    int64_t not_before;
} search;

void wf_aimed_stirred(void) {
    search.stirred = search.listening;
    if (wf_load(&any_caught) && wf_swap(&any_caught, false))
        wf_each_bound_m(unpark_if_caught, NULL);
}

/* Any signal wakes those who wait on a signalfd, but epoll tells only a task that has one pending.
 * So sysmon keeps one of weft's own in its queue for as long as it wants to hear of them all. */
static void listen(bool on) {
    siginfo_t unused;
    if (on)
        wf_sys(tgkill, wf_pid(), wf_sysmon()->tid, SIGILL);
    else
        wf_kernel_dequeue(WF_SIGNAL_BIT(SIGILL), &unused);
    search.listening = search.stirred = on;
}

static void read_pending(struct wf_m *m, void *unused) {
    (void)unused;
    char path[64];
    wf_format(path, sizeof path, "/proc/self/task/%d/status", wf_load(&m->tid));
    wf_file_field(path, "SigPnd:", 16, &m->own.seen_pending);
}

static void read_all_pending(void *unused) {
    wf_each_bound_m(read_pending, unused);
}

/* A chosen thread takes from the kernel's queues, and from its own task's first. */
static void tell_thread(struct wf_m *m, void *unused) {
    (void)unused;
    struct wf_thread *thread = wf_thread_of(wf_load(&m->bound_g));
    uint64_t pending = m->own.seen_pending & ~WF_RESERVED_SIGNALS;
    m->own.seen_pending = 0;
    if (!thread) return;
    pending &= ~wf_load(&thread->signals.mask) | wf_load(&thread->signals.awaited);
    if (!pending) return;
    wf_or(&thread->signals.chosen, pending);
    wf_interrupt(wf_sysmon(), &thread->g);
}

int64_t wf_aimed_watch(int64_t now) {
    if (search.listening != wf_any_bound()) listen(!search.listening);
    if (!search.stirred) return WF_NEVER;
    if (now < search.not_before) return search.not_before;
    search.stirred = false;
    int64_t used = wf_aside(read_all_pending, NULL);
    wf_company_join(wf_sysmon());
    wf_each_bound_m(tell_thread, NULL);
    wf_company_leave();
    search.not_before = now + THRIFT * used;
    return WF_NEVER;
}
