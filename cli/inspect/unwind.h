/* Backtraces of the target's threads, taken while it runs. */
#ifndef WEFT_CLI_INSPECT_UNWIND_H
#define WEFT_CLI_INSPECT_UNWIND_H

#include "cli/inspect/threads.h"

/* Describes the thread afresh, and fills in pcs and depth to match. Each pc lies inside the
 * instruction in question, so a return address has had 1 taken off. The depth is 0 if the thread
 * has ended, never held still, or is running and cannot be traced. */
void unwind_thread(struct thread *thread);

#endif
