/* Stand-ins: the kernel tasks that are the parents of an unbound G's child processes.
 *
 * A child belongs to the task that forked it. That task alone can trace it or wait for it with
 * __WNOTHREAD, and the child's parent-death signal comes when that task ends. An ordinary M runs
 * many Gs and retires when it likes, and binding the G would slow it for good. So a G that forks
 * gets an M that only sleeps and runs its errands. That M ends with the G, or earlier once it has
 * no children, and becomes the G's own if the G is bound. The main G's is the leader.
 *
 * The G's lock orders those three ends against each other and against a new errand. */
#ifndef WF_TASK_STAND_IN_H
#define WF_TASK_STAND_IN_H

#include "runtime/core/types.h"

/* What a dedicated M without a G is to do. */
struct wf_errand {
    long (*function)(void *);
    void *argument;
    long result;
};

/* What those Ms do. Each returns when the M has been given a G, or must end. */
void wf_stand_in(struct wf_m *m);
void wf_leader_stand_in(struct wf_m *leader);
void wf_leader_outlive_main(struct wf_m *leader);

/* Gives the errand to g's stand-in, which `fresh` becomes if there is none and it is not NULL.
 * Returns that M, whom the caller must wake, or NULL. */
struct wf_m *wf_stand_in_assign(struct wf_g *g, struct wf_m *fresh, struct wf_errand *errand);

/* Takes any G's stand-in away from it, under its lock. NULL if it has none. */
struct wf_m *wf_stand_in_take_locked(struct wf_g *g);

/* The G that the M was bound to, or stood in for, has ended. */
void wf_m_lose_g(struct wf_m *m);

/* The M has no bound G any more, if it ever had one. */
void wf_m_unbound(struct wf_m *m);

/* Tells the leader that it has an errand, or no longer stands in. */
void wf_leader_alert(void);

/* Ends its present wait, and no more. */
void wf_leader_kick(void);

/* Says that some M has been kicked, so that the leader keeps out of the way. */
void wf_leader_note_kick(void);

#endif
