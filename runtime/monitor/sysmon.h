/* sysmon: the M without a P that catches whatever the Ps let slip. This file says when it looks,
 * and policy/watch.h what it then does to the Ps. It also listens for signals and for changes of
 * the clock, and gives memory and Ms back.
 *
 * Each tick costs two context switches, so it ticks no more than it must: every millisecond or so
 * while Gs are being queued. It rests for 10 ms at a time while some merely run, and sleeps for
 * good when all are idle. core/doorbell.h ends a rest. */
#ifndef WF_MONITOR_SYSMON_H
#define WF_MONITOR_SYSMON_H

#include "runtime/core/types.h"

/* All that it does, from its first note on. */
void wf_sysmon_run(struct wf_m *m);

#endif
