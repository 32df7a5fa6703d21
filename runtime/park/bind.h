/* Bound Gs: those with state that lives in a kernel task.
 *
 * A bound G has an M to itself for life, and needs no P: the kernel schedules it, as it does a
 * native thread, so its priority and affinity mean what they should.
 *
 * Any G may bind any other. It sets `bound` once, under the target's lock, which the target also
 * takes as it ends. From then on whoever would queue or run the target posts its M's note instead,
 * and a target that is running is kicked off the M that it is on. */
#ifndef WF_PARK_BIND_H
#define WF_PARK_BIND_H

#include "runtime/core/types.h"

/* Gives `target`, which may be any G, an M of its own, and returns that, or NULL if there is
 * none to be had. The main G gets the leader. If `target` is the caller, returns on that M. */
struct wf_m *wf_bind(struct wf_g *g, struct wf_g *target, enum wf_binding reason);

/* Gives a G that has not started a copy of its bound parent's task, if it should inherit that.
 * False if the kernel refuses. */
bool wf_bind_child(struct wf_g *parent, struct wf_g *child);

/* Says that every task now has the state for which g was bound, so its children need not be. */
static inline void wf_binding_shared(struct wf_g *g, enum wf_binding reason) {
    wf_and(&g->heritage, ~(1U << reason));
}

bool wf_any_bound(void);

/* Calls visit(m, argument) for the M of each bound G. */
void wf_each_bound_m(void (*visit)(struct wf_m *m, void *argument), void *argument);

/* The G that is bound to this kernel task, or NULL. */
struct wf_g *wf_g_bound_to(long task);

/* Runs function(argument), which may block, on the kernel task that is the parent of g's children,
 * with no kicks. Returns its result, or -EAGAIN if there is no such task to be had. */
long wf_on_own_task(struct wf_g *g, long (*function)(void *), void *argument);

#endif
