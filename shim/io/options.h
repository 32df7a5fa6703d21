/* The flags and options of a file that decide whether a call on it blocks, and for how long. */
#ifndef WF_IO_OPTIONS_H
#define WF_IO_OPTIONS_H

#include "shim/io/file.h"

/* Counts, from 0, the changes of flags that may have reached a file by another number. Atomic. */
extern WF_NEAR uint32_t wf_shared_flag_changes;

/* As last seen. A wrong guess only makes a call block its M. */
static inline bool wf_seems_nonblocking(const struct wf_descriptor *descriptor) {
    return wf_load(&descriptor->nonblocking) == wf_load(&wf_shared_flag_changes) + 1;
}

/* For a user of the file. Returns the timeout of a call that blocks, which may be WF_NEVER;
 * -EAGAIN if it does not block; or -EOPNOTSUPP if only the kernel can tell when it ends. */
int64_t wf_file_timeout(struct wf_file *file, struct wf_descriptor *descriptor, enum wf_kind kind,
                        enum wf_direction direction);

/* Makes a call that may change the flags or timeouts of the file in its first argument. */
long wf_change_mode(struct wf_thread *thread, struct wf_call *call);

#endif
