/* The times on which several of the scheduler's rules depend. One that only a single rule uses
 * stands beside that rule, in runtime/policy. */
#ifndef WF_CORE_TUNING_H
#define WF_CORE_TUNING_H

#include "runtime/base/clock.h"

/* Waking an M costs about this much, so a shorter wait is not worth one. */
#define WF_WAKE_COST_NS (3 * WF_US)
/* Runs that were expected to be brief never take this long together. */
#define WF_SURPRISE_NS (5 * WF_US)
/* A G whose runs are shorter is light: it may displace a hog, and its P is attentive. */
#define WF_LIGHT_RUN_NS (50 * WF_US)
/* A G that has run this long without blocking is a hog. */
#define WF_HOG_NS WF_MS
/* A hog keeps its P at least this long. */
#define WF_MIN_RUN_NS (100 * WF_US)
/* The time slice when Gs wait. Programs that spin were tuned on the kernel's, which is no longer.
 */
#define WF_SLICE_NS (3 * WF_MS)
/* Slices count CPU time, but no run lasts longer than this while Gs wait. */
#define WF_LONGEST_RUN_NS (10 * WF_MS)
/* Timers that fall this close together are served by one wake-up. */
#define WF_TIMER_SLACK_NS (10 * WF_US)
/* sysmon's longest tick while a G might be waiting beside an idle P. */
#define WF_TICK_NS WF_MS
/* sysmon ticks within this time after a G has parked, so that config.watch sees it. */
#define WF_WATCH_NS (500 * WF_MS)
/* Moving a G to another CPU costs about this much in cache misses; shorter runs stay together. */
#define WF_FINE_RUN_NS 1500

#endif
