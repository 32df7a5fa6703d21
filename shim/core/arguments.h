/* What the handlers of system calls share: reading arguments, and a special result. */
#ifndef WF_CORE_ARGUMENTS_H
#define WF_CORE_ARGUMENTS_H

#include "runtime/arch/user.h"
#include "shim/core/thread.h"

/* A result that leaves the thread's registers as the handler has set them. */
#define WF_EKEEP 517

/* Reads the program's timespec. NULL means never. Returns 0 or -errno. */
static inline long wf_read_time(const struct timespec *given, int64_t *ns) {
    struct timespec time;
    *ns = WF_NEVER;
    if (!given) return 0;
    if (!wf_user_copy(&time, given, sizeof time)) return -EFAULT;
    if (!wf_timespec_valid(&time)) return -EINVAL;
    *ns = wf_nanoseconds(&time);
    return 0;
}

/* The same for a timeout that starts now. */
static inline long wf_read_timeout(const struct timespec *given, struct wf_deadline *deadline) {
    int64_t ns;
    long error = wf_read_time(given, &ns);
    *deadline = wf_deadline_after(ns);
    return error;
}

#endif
