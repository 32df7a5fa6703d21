/* What clone.c and child.c share. */
#ifndef WF_GATE_CLONE_H
#define WF_GATE_CLONE_H

#include "shim/core/calls.h"

/* The arguments of clone, clone3, fork or vfork, in one form. */
struct wf_clone {
    uint64_t flags;
    uintptr_t stack; /* its top, or 0 */
    uintptr_t tls;
    uint32_t *parent_tid, *child_tid;
};

/* Makes a real task, which is not a G: a new process, or a raw thread. */
long wf_clone_task(struct wf_thread *thread, struct wf_call *call, const struct wf_clone *clone);

#endif
