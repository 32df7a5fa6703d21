/* Joining and cancelling threads. glibc does the work of each. */
#include "runtime/policy/next.h"
#include "shim/posix/interpose.h"

#include <threads.h>

WF_HOOK_FOR_SPEED(pthread_join, "GLIBC_2.34");
WF_HOOK_FOR_SPEED(thrd_join, "GLIBC_2.34");
WF_HOOK(pthread_cancel, "GLIBC_2.34");

/* A pthread_t is the thread's TLS base. */
static inline void before_join(pthread_t thread) {
    struct wf_g *g = wf_current();
    if (!g) return;
    wf_begin(g);
    wf_favour(g, thread);
    wf_end(g);
}

int wf_pthread_join(pthread_t thread, void **result) {
    before_join(thread);
    return WF_REAL(pthread_join)(thread, result);
}

int wf_thrd_join(thrd_t thread, int *result) {
    before_join(thread);
    return WF_REAL(thrd_join)(thread, result);
}

/* glibc sends no signal to a thread outside its own cancellation points, so one in an interposed
 * wait must be told here. One in a system call must not be: natively nothing disturbs it. */
int wf_pthread_cancel(pthread_t thread) {
    struct wf_g *g = wf_current();
    if (!wf_awake()) return WF_REAL(pthread_cancel)(thread);
    struct wf_g *target = (struct wf_g *)*wf_current_frame_in(thread); /* before it can be gone */
    int error = WF_REAL(pthread_cancel)(thread);
    if (error || !target) return error;
    wf_begin(g);
    wf_store_fenced(&wf_thread_of(target)->cancel, WF_CANCEL_ASKED);
    wf_interrupt_park(wf_m_of(g), target);
    wf_end(g);
    return 0;
}
