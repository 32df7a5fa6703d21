/* The gate: where every system call of the program arrives, and every return to its code leaves. */
#ifndef WF_GATE_GATE_H
#define WF_GATE_GATE_H

#include "shim/core/thread.h"

/* For wf_gate_handler. */
void wf_gate_run(struct wf_frame *frame, int reason);

/* Not a system call, and known only to wf_gate_call: see wf_checkpoint. */
#define WF_CHECKPOINT (-2)

/* Lets the calling G see to its attention word, running signal handlers too. If one does run, the
 * result is as for a call that had been interrupted with `code`: -EINTR, or 0 after a restart. */
static inline long wf_checkpoint(struct wf_g *g, long code) {
    return wf_gate_call(WF_CHECKPOINT, code, 0, 0, 0, 0, 0, &g->frame);
}

#endif
