/* When a wait for readiness should block in the kernel instead of parking.
 *
 * Parking costs three more system calls for each wait, and while its thread runs, every event on a
 * registered descriptor wakes the poller's M for nothing. That pays only if it saves many kernel
 * threads. So where the process waits for few descriptors, a thread whose latest wait soon brought
 * an event blocks its M, for a short while, before it falls back on parking. */
#ifndef WF_IO_EVENT_LOOP_H
#define WF_IO_EVENT_LOOP_H

#include "runtime/policy/ready.h"
#include "shim/io/file.h"

#define WF_BRIEF_WAIT_NS (20 * WF_MS)

static inline bool wf_is_event_loop(const struct wf_thread *thread) {
    return thread->waits_briefly && !wf_others_runnable(&thread->g) &&
           !wf_interrupted(&thread->g) && wf_files_waited_for() <= 2 * wf_procs() + 4;
}

/* If not, the kernel may as well have all of the wait. */
static inline bool wf_outlasts_brief_wait(struct wf_deadline deadline) {
    return wf_deadline_left(deadline) > WF_BRIEF_WAIT_NS;
}

static inline void wf_note_wait(struct wf_thread *thread, int64_t began, long result) {
    thread->waits_briefly = result > 0 && wf_stamp() - began < WF_BRIEF_WAIT_NS;
}

#endif
