/* The library's side of the tools: the view, deadlock detection, and the reports at exit. */
#ifndef WF_OBSERVE_OBSERVE_H
#define WF_OBSERVE_OBSERVE_H

#include "runtime/base/base.h"

enum wf_on_deadlock { WF_DEADLOCK_UNSET, WF_DEADLOCK_REPORT, WF_DEADLOCK_ABORT, WF_DEADLOCK_OFF };

/* A report that is wanted at exit. */
struct wf_output {
    const char *path; /* absolute; NULL if none is wanted, and empty for standard error */
    int first_pid;    /* the process that writes to the path as it is */
};

/* No writes after the library's constructor. */
struct wf_observe_settings {
    enum wf_on_deadlock on_deadlock;
    struct wf_output stats, trace;
    bool privileged; /* it must not start other programs */
};
extern struct wf_observe_settings wf_observe;

/* From the constructor, once wf_observe is filled in. */
void wf_observe_init(void);

/* Between wf_runtime_prepare and wf_runtime_start. */
void wf_observe_start(void);

/* At the exit of a process that has no gate to go through. */
void wf_observe_exit_asleep(bool filtered);

/* For wf_config.watch. */
int64_t wf_deadlock_watch(int64_t now, bool busy);

/* Unless WEFT_DEADLOCK is set, the process now ends with status 2 once all its threads are asleep
 * for good. A cycle among some of them is still only reported. Call it at any time. */
void wf_deadlock_fatal_by_default(void);

#endif
