/* What the files that make and end threads and tasks share. */
#ifndef WF_THREAD_CLONE_H
#define WF_THREAD_CLONE_H

#include "shim/core/arguments.h"

/* The arguments of clone, clone3, fork or vfork, in one form. */
struct wf_clone {
    uint64_t flags;
    uintptr_t stack; /* its top, or 0 */
    uintptr_t tls;
    uint32_t *parent_tid, *child_tid;
};

/* A G that has inherited what a new thread does, or NULL. The caller gives it registers, TLS, a
 * stack and a tid word. */
struct wf_thread *wf_thread_new(struct wf_thread *parent);

/* Ends the calling thread. `status` is the process's, if no thread is left. */
#define WF_KILLED_BY_FILTER (-1)
_Noreturn void wf_thread_exit(struct wf_thread *thread, int status);

/* For a G that has withdrawn. glibc calls exit() in its last thread, so it takes raw exit calls to
 * end the process this way. */
void wf_end_process_if_last(struct wf_thread *thread, int status);

/* Makes a real task, which is not a G: a new process, or a raw thread. */
long wf_clone_task(struct wf_thread *thread, struct wf_call *call, const struct wf_clone *clone);

#endif
