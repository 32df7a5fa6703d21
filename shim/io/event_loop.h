/* When a wait for readiness should block in the kernel instead of parking.
 *
 * Parking costs three more system calls for each wait, and while its thread runs, every event on a
 * registered descriptor wakes the poller's M for nothing. That pays only if it saves many kernel
 * threads. So where the process waits for few descriptors, a thread whose latest wait soon brought
 * an event blocks its M, for a short while, before it falls back on parking. */
#ifndef WF_IO_EVENT_LOOP_H
#define WF_IO_EVENT_LOOP_H

#include "shim/io/descriptor.h"

#define WF_BRIEF_WAIT_MS 20

static inline bool wf_is_event_loop(const struct wf_thread *thread) {
    return thread->waits_briefly && !wf_others_runnable(&thread->g) &&
           wf_files_waited_for() <= 2 * wf_procs() + 4;
}

/* The time for which to block, if the deadline is far enough off for whole milliseconds to do. */
static inline int wf_brief_wait_ms(struct wf_deadline deadline) {
    return wf_deadline_left(deadline) > WF_BRIEF_WAIT_MS * WF_MS ? WF_BRIEF_WAIT_MS : 0;
}

static inline void wf_note_wait(struct wf_thread *thread, int64_t began, long result) {
    thread->waits_briefly = result > 0 && wf_stamp() - began < WF_BRIEF_WAIT_MS * WF_MS;
}

#endif
