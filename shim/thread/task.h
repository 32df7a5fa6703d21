/* Calls that read or change state which the kernel keeps for each task. A change binds the thread
 * to an M of its own; a call that would change nothing does not. */
#ifndef WF_THREAD_TASK_H
#define WF_THREAD_TASK_H

#include "shim/core/thread.h"

/* Answers any prctl but one that installs a filter. */
long wf_prctl_call(struct wf_thread *thread, struct wf_call *call);

#endif
