/* Seccomp filters that the program installs once weft is awake.
 *
 * The kernel applies a filter to whatever the task calls. But weft makes calls that the program
 * never would, and answers others without the kernel. So it amends the filter to let the first kind
 * through, and keeps a copy to judge the second kind by. */
#ifndef WF_SECCOMP_FILTER_H
#define WF_SECCOMP_FILTER_H

#include "shim/core/thread.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

/* Never changed once it is in force, and never freed. */
struct wf_filter {
    const struct wf_filter *previous;
    uint32_t serial; /* later filters have higher ones */
    uint32_t length;
    struct sock_filter steps[];
};

/* install.c */

/* Whether the call would put the thread under a filter. */
bool wf_installs_filter(const struct wf_call *call);

/* Makes such a call, a seccomp or a prctl. */
long wf_install_filter(struct wf_thread *thread, struct wf_call *call);

/* Whether the thread's filters turn this call down. The kernel must then be left to do so. */
bool wf_filters_refuse(const struct wf_thread *thread, const struct wf_call *call);

/* amend.c. Writes what the kernel is given in the filter's place, and returns its length, or 0 if
 * that would be too long. */
unsigned wf_filter_amend(const struct wf_filter *filter, struct sock_filter amended[BPF_MAXINSNS]);

/* verdict.c. The filter's action for a call. The kernel has accepted the filter. */
uint32_t wf_filter_run(const struct wf_filter *filter, const struct seccomp_data *call);

#endif
