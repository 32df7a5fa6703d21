/* Getting sysmon's attention. None of these takes a lock or blocks.
 *
 * While no G waits, sysmon rests: its next tick is far off. Whoever queues a G must then rouse it,
 * and has no fence to spare between the queueing and the look at `resting`. So sysmon supplies one
 * for every M, with membarrier, between setting `resting` and its last look at the queues. Either
 * that look finds the G, or the M finds `resting` set. */
#ifndef WF_CORE_DOORBELL_H
#define WF_CORE_DOORBELL_H

#include "runtime/core/state.h"

/* Has sysmon tick at this time on the monotonic clock, or earlier. */
void wf_sysmon_by(int64_t when);

void wf_sysmon_rouse(void);

/* Call after making work that only sysmon might notice. */
static inline void wf_sysmon_watch(void) {
    wf_compiler_fence(); /* sysmon supplies the other half of the fence, with membarrier */
    if (wf_unlikely(wf_load(&wf_sched.resting))) wf_sysmon_rouse();
}

/* Makes sysmon call signals_arrived. Safe in a signal handler. */
void wf_sysmon_signal(void);

/* For sysmon: uses up that request. */
void wf_sysmon_signal_heard(void);

#endif
