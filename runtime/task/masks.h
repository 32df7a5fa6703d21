/* The real signal masks of Ms.
 *
 * An M blocks every signal but the reserved ones, with two exceptions, both for signals that the
 * kernel aims at a task for a reason that only it knows. All Ms leave open the ticks of a CPU-time
 * timer, which go to whichever task is running. And a bound M may leave open some for its G.
 *
 * A task can change only its own mask, so each M catches up with the first set by itself. */
#ifndef WF_TASK_MASKS_H
#define WF_TASK_MASKS_H

#include "runtime/base/signals.h"
#include "runtime/core/state.h"

/* sysmon takes no signal that it need not, and keeps weft's own in its queue. */
#define WF_SYSMON_MASK (~WF_SIGNAL_BIT(SIGSYS))

/* The real mask that an M has, but for moments. */
uint64_t wf_m_mask(const struct wf_m *m);

/* The signals that every M leaves unblocked besides the reserved ones. The set only grows. */
uint64_t wf_open_signals(void);
void wf_open_signals_add(uint64_t set);

/* Has the calling M catch up with that set. */
static inline void wf_m_follow_open_signals(struct wf_m *m) {
    if (wf_likely(m->open_to_all == wf_load(&wf_sched.open_signals))) return;
    m->open_to_all = wf_load(&wf_sched.open_signals);
    wf_set_task_mask(wf_m_mask(m));
}

/* Sets those that the calling M leaves unblocked for its bound G. The second is for a signal
 * handler, and blocks them all again; `set` includes them. */
void wf_m_open_to_own(struct wf_m *m, uint64_t set);
void wf_m_close_to_own(struct wf_m *m, uint64_t set, ucontext_t *context);

#endif
