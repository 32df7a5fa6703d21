/* What sysmon decides at each tick: whom to preempt, which P to take back from a blocked call, when
 * an idle P should share another's work, and how soon to look again.
 *
 * It reads other Ms' fields as hints, without locks. So it acts only in ways that are harmless if
 * the hint was stale: a request to reschedule names the run that it is for, and a kick or a retake
 * is a compare-and-swap on the state that it saw. */
#ifndef WF_POLICY_WATCH_H
#define WF_POLICY_WATCH_H

#include "runtime/core/types.h"

#define WF_SHORTEST_TICK_NS (20 * WF_US)
#define WF_RESTING_TICK_NS (10 * WF_MS)

/* sysmon's own. It sets the first group before each tick. */
struct wf_watch {
    struct wf_m *m;
    int64_t now, stamp;

    int64_t wake_at; /* when this tick's findings want the next */
    bool active;     /* some P has switched or has work waiting */

    int64_t tick;       /* the interval between ticks, before this one's findings */
    int64_t rescued_at; /* when a G was last found waiting beside an idle P */
    int64_t shared_at, share_interval;
    uint32_t idle_when_shared;
    int64_t loose_scan_at;
    bool probing; /* this tick came early, to see whether a system call is still going on */
    bool probe;   /* the next one should */
};

static inline void wf_watch_again_within(struct wf_watch *s, int64_t ns) {
    s->wake_at = wf_min(s->wake_at, s->now + wf_max(ns, WF_SHORTEST_TICK_NS));
}

/* Looks at every P and acts. Sets `active` and `wake_at`. */
void wf_watch_ps(struct wf_watch *s);

/* Brings `wake_at` forward for the timers that nobody else will see to. */
void wf_watch_timers(struct wf_watch *s);

/* Whether sysmon must ask the poller. A P that switches should, but that is not relied on. */
bool wf_poller_neglected(int64_t stamp);

#endif
