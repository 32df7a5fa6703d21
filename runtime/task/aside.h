/* A task that lives for one function of sysmon's. It is no M: it has every signal blocked, and
 * borrows sysmon's TLS and a part of its stack while sysmon waits. */
#ifndef WF_TASK_ASIDE_H
#define WF_TASK_ASIDE_H

#include "runtime/base/base.h"

/* For sysmon: runs function(argument) on a task that has a descriptor table of its own, so that it
 * can open files without taking a number from under the program. Returns the CPU time that this
 * took. If no such task can be made, the function is not run. */
int64_t wf_aside(void (*function)(void *), void *argument);

#endif
