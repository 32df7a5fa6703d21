/* /proc/self/task and /proc/thread-self, showing Gs.
 *
 * A path that names a G is redirected to the task that has its kernel state, so the descriptor is
 * a real one. What differs between the two is put right as the program reads it. */
#ifndef WF_IO_PROCFS_H
#define WF_IO_PROCFS_H

#include "shim/io/descriptor.h"

/* read or write on a descriptor of one of the /proc kinds. `form` is as in transfer.h. */
long wf_procfs_transfer(struct wf_thread *thread, struct wf_call *call, long form,
                        struct wf_descriptor *descriptor);

#endif
