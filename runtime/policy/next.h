/* Which G runs next, whenever one blocks, yields, ends or is preempted.
 *
 * Usually it is runnext or else the head of the P's ring. Every few microseconds fairness.h looks
 * further. A G that has used up its slice goes to hogs.h, and an M that finds nothing to idle.h. */
#ifndef WF_POLICY_NEXT_H
#define WF_POLICY_NEXT_H

#include "runtime/core/types.h"

/* Leaves g, which has committed to park or is in a queue, and returns when it next runs. */
void wf_switch_away(struct wf_g *g);

/* Runs g from the M's own stack, and returns when the M next has no G. */
void wf_run_from_m(struct wf_m *m, struct wf_g *g);

/* The first thing that a new G does. */
void wf_finish_first_switch(struct wf_m *m);

/* From here on nobody finds the G, and it touches neither its stack nor its TLS. */
void wf_g_withdraw(struct wf_g *g);

/* Ends the run of a G that has no tid any more. Returns the G to run next, or NULL, which the
 * caller passes to one of the two below. */
struct wf_g *wf_g_end(struct wf_g *g);
_Noreturn void wf_g_exit_to(struct wf_g *g, struct wf_g *next);

/* Returns as `next`, an unbound G that has never run, on g's stack and with its TLS. */
void wf_g_become(struct wf_g *g, struct wf_g *next);

/* sched_yield. */
void wf_yield(struct wf_g *g);

/* g is about to wait for the end of the G with this TLS base. If that one has yet to start here, it
 * goes next, so that a tree of threads is walked depth first. If it will probably end at once, it
 * runs now, which saves the wait. */
void wf_favour(struct wf_g *g, uintptr_t tls);

/* Answers WF_ATTEND_RESCHEDULE. */
void wf_reschedule(struct wf_g *g);

/* Under WEFT_SHAKE: perhaps switches, or wastes some time. */
void wf_shake(struct wf_g *g);

/* Lets the Gs that are ready, or have input, run first, as if g had blocked and been woken. */
void wf_take_turns(struct wf_g *g);

/* Events of the shim's: g is about to write to this socket, or to read this descriptor.
 *
 * A read after a write on one socket is for the peer's answer, and would block natively. But the
 * kernel often runs the peer in this M's place, and then one connection could go on for a whole
 * slice while hundreds wait. Under load, going last also spares a read that finds nothing. */
static inline void wf_before_send(struct wf_g *g, int fd) {
    g->m->sent_on = fd;
    g->m->sent_in_run = g->m->count.switches + 1;
}

static inline void wf_before_read(struct wf_g *g, int fd) {
    struct wf_m *m = g->m;
    if (m->sent_on != fd || m->sent_in_run != m->count.switches + 1) return;
    m->sent_in_run = 0;
    wf_take_turns(g);
}

#endif
