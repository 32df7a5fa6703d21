/* Kicks: getting another M's attention with a signal, and having it run a function.
 *
 * A signal ends a system call early, so one that was meant for running code must never meet a call,
 * nor one that was meant for a call the next G's call. The M's state word sees to that:
 *
 *   -> SYSCALL    the M, with a new sequence number, before a call that may block
 *   -> KICKED     anyone, by compare-and-swap on the word that they based their decision on
 *   -> RETAKEN    sysmon, likewise, and only in SYSCALL; it then owns the M's P
 *
 * Only whoever sets KICKED sends the signal, and the M neither enters nor leaves a call until its
 * handler has cleared that bit. A decision that has gone stale fails on the sequence number. */
#ifndef WF_TASK_KICK_H
#define WF_TASK_KICK_H

#include "runtime/core/types.h"

#include <ucontext.h>

/* Kicks `m`. False if its state is no longer `state`. Any context; never blocks. */
bool wf_m_kick(struct wf_m *m, uint32_t state);

/* For the handler of a kick, or of any other signal that may have ended a kernel call. */
void wf_m_kicked(struct wf_m *m, ucontext_t *context, bool was_kick);

/* Runs the function that another task has asked of the calling M, if there is one. */
void wf_m_serve(struct wf_m *m);

/* Runs function(argument) on another M, perhaps inside a signal handler, and waits. */
long wf_m_call(struct wf_m *self, struct wf_m *m, long (*function)(void *), void *argument);

/* Makes a system call once on each of weft's tasks that no live G is bound to. Returns one of the
 * results; a mixture of success and failure is fatal. */
long wf_broadcast(struct wf_m *self, const struct wf_call *call);

#endif
