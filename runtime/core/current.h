/* The calling G, and its critical sections.
 *
 * A G can be preempted at any instruction of the program's, but never in the runtime. It calls the
 * runtime between wf_enter and wf_leave, or from the gate; both mark it busy. A kick that finds it
 * busy only leaves a bit in its attention word, and the G looks at that word after it has cleared
 * the mark. The handler runs on the same task, so either it sees the mark gone and diverts the G,
 * or the G sees the bit.
 *
 * These conventions hold for all of runtime/, unless a function says otherwise:
 *
 *   g       is the calling G, which is in a critical section.
 *   self    is the calling M, or NULL in a task that is not one.
 *   Locks   The caller holds none, unless the name ends in _locked.
 *   Blocks  A function that parks may return on another M. None changes errno. */
#ifndef WF_CORE_CURRENT_H
#define WF_CORE_CURRENT_H

#include "runtime/arch/divert.h"
#include "runtime/core/types.h"

static inline struct wf_g *wf_current(void) {
    return (struct wf_g *)wf_current_frame;
}

static inline struct wf_m *wf_m_of(const struct wf_g *g) {
    return g ? g->m : NULL;
}

static inline void wf_enter_briefly(struct wf_g *g) {
    g->frame.busy = true;
    wf_compiler_fence();
}

static inline void wf_enter(struct wf_g *g) {
    wf_probe_stack();
    wf_enter_briefly(g);
}

/* Returns whether the G must pass through the gate before it goes on. */
static inline bool wf_leave(struct wf_g *g) {
    wf_compiler_fence();
    g->frame.busy = false;
    wf_compiler_fence();
    return wf_load(&g->frame.attention);
}

static inline bool wf_interrupted(const struct wf_g *g) {
    return wf_load(&g->frame.attention) & WF_ATTEND_INTERRUPT;
}

/* Whether it is bound, and has arrived on its M. */
static inline bool wf_on_own_m(const struct wf_g *g) {
    return wf_load(&g->bound) == g->m;
}

#endif
