/* Signals from timers that count CPU time.
 *
 * They are for the process, but the kernel offers each first to the task that is running, and
 * profilers depend on that. So once ITIMER_PROF or ITIMER_VIRTUAL has been started and its signal
 * has a handler, every M leaves that signal unblocked: the kernel then picks the M, and its G gets
 * the tick. The rarer signals of this kind stay blocked, and sysmon gives each to a running G. */
#include "runtime/core/cputime.h"
#include "runtime/core/doorbell.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

#include <sys/time.h>

WF_STATE uint64_t wf_cpu_signals;
static WF_STATE uint64_t started; /* atomic: the signals of interval timers that have ever run */

void wf_cpu_signals_add(uint64_t set) {
    wf_or(&wf_cpu_signals, set);
}

void wf_ticks_open(void) {
    wf_fence(); /* of two threads that set the handler and the timer, one sees both */
    wf_open_signals_add(wf_load(&started) & wf_load(&wf_handled_signals));
}

static void note_started(int timer) {
    wf_or(&started, WF_SIGNAL_BIT(timer == ITIMER_PROF ? SIGPROF : SIGVTALRM));
    wf_ticks_open();
}

static bool is_running(const struct itimerval *timer) {
    return timer->it_value.tv_sec || timer->it_value.tv_usec;
}

void wf_ticks_adopt(void) {
    wf_cpu_signals_add(WF_SIGNAL_BIT(SIGPROF) | WF_SIGNAL_BIT(SIGVTALRM) | WF_SIGNAL_BIT(SIGXCPU));
    for (int which = ITIMER_VIRTUAL; which <= ITIMER_PROF; which++) {
        struct itimerval timer = {0};
        wf_sys(getitimer, which, &timer);
        if (is_running(&timer)) note_started(which);
    }
}

long wf_call_setitimer(struct wf_thread *thread, struct wf_call *call) {
    int which = (int)call->arg[0];
    struct itimerval timer;
    if ((which == ITIMER_PROF || which == ITIMER_VIRTUAL) &&
        wf_user_copy(&timer, (void *)call->arg[1], sizeof timer) && is_running(&timer))
        note_started(which);
    return wf_forward(thread, call);
}

/* Where several CPUs notice a tick at once, the kernel takes the first to leave it, which for
 * seconds on end is the same one. So the thread is drawn afresh from those that are running.
 *
 * A G that is elsewhere in weft may be about to park, and only sysmon can wake it then. */
bool wf_tick_caught(struct wf_m *m, bool in_program, const siginfo_t *info) {
    uint64_t bit = WF_SIGNAL_BIT(info->si_signo);
    if (!(bit & m->open_to_all) || info->si_code != SI_KERNEL) return false;
    struct wf_thread *thread = wf_thread_of(wf_g_sample_running(m));
    wf_process_catch(info, thread ? wf_load(&thread->g.tid) : 0);
    if (thread && &thread->g == m->g && (in_program || wf_load(&m->state) & WF_M_SYSCALL) &&
        !(thread->signals.mask & bit)) {
        wf_or(&thread->signals.chosen, bit);
        wf_or(&thread->g.frame.attention, WF_ATTEND_INTERRUPT);
    } else {
        wf_sysmon_signal();
    }
    return true;
}
