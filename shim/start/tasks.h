/* The kernel tasks that the process has before weft wakes. */
#ifndef WF_START_TASKS_H
#define WF_START_TASKS_H

#include <stdbool.h>

/* Whether any task but the caller runs the program's code, or might. Those that the kernel itself
 * adds, as for io_uring, do not. */
bool wf_has_other_threads(void);

#endif
