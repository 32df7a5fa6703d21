#include "runtime/core/doorbell.h"

#include "runtime/base/signals.h"
#include "runtime/core/tuning.h"

static WF_STATE bool signalled; /* atomic */

void wf_sysmon_by(int64_t when) {
    if (when < wf_load(&wf_sched.sysmon_alarm.wanted)) wf_alarm_by(&wf_sched.sysmon_alarm, when);
}

void wf_sysmon_rouse(void) {
    if (wf_swap(&wf_sched.resting, false)) wf_sysmon_by(wf_now() + WF_TICK_NS);
}

void wf_sysmon_signal(void) {
    /* Takes no lock. sysmon blocks this signal, so it only makes its signalfd readable. */
    if (!wf_swap(&signalled, true)) wf_sys(tgkill, wf_sched.pid, wf_sched.sysmon->tid, SIGTRAP);
}

/* The flag stays up until the signal has come. One that was left pending would swallow the next,
 * which then wakes nobody. */
void wf_sysmon_signal_heard(void) {
    uint64_t set = WF_SIGNAL_BIT(SIGTRAP);
    if (wf_load(&signalled) &&
        wf_sys(rt_sigtimedwait, &set, NULL, &(struct timespec){0}, sizeof set) > 0)
        wf_store_fenced(&signalled, false);
}
