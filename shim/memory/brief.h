/* Telling, without the kernel, that a G cannot have deepened its stack. */
#ifndef WF_MEMORY_BRIEF_H
#define WF_MEMORY_BRIEF_H

#include "runtime/sched/sched.h"

/* Too short for more than a few page faults. */
#define WF_BRIEF_LIFE_NS (5 * WF_US)

/* For the calling G. Only its first run is timed for certain, so only then is this a bound. */
static inline bool wf_life_was_brief(const struct wf_g *g) {
    const struct wf_m *m = g->m;
    return g->newborn &&
           (uint64_t)(g->cpu_time + m->unsettled + wf_stamp() - m->run_start) < WF_BRIEF_LIFE_NS;
}

#endif
