/* What the main thread has attached to its kernel task before weft woke. Had it done so later, the
 * gate would have seen it and bound the thread. */
#ifndef WF_START_EARLIER_H
#define WF_START_EARLIER_H

#include "shim/core/thread.h"

struct wf_earlier {
    enum wf_binding binding;
    uint8_t priority;       /* its real-time one */
    uint64_t aimed_signals; /* those that a timer or a counter sends to the task */
    uint64_t cpu_signals;   /* those that a timer on a CPU clock sends to the process */
};

/* Looks, while the process has one task. */
struct wf_earlier wf_earlier_state(void);

/* Does what that calls for, once the caller is the main G. */
void wf_earlier_adopt(struct wf_thread *main, const struct wf_earlier *earlier);

#endif
