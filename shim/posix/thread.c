/* Making, joining and cancelling threads. glibc does the work of each. */
#include "shim/posix/interpose.h"
#include "shim/start/wake.h"

#include <threads.h>

WF_INTERPOSE_MOVED(pthread_create, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(thrd_create, "GLIBC_2.28");
WF_INTERPOSE_MOVED(pthread_join, "GLIBC_2.2.5");
WF_INTERPOSE_MOVED(thrd_join, "GLIBC_2.28");
WF_INTERPOSE_MOVED(pthread_cancel, "GLIBC_2.2.5");

int wf_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                      void *argument) {
    wf_before_create();
    return WF_REAL(pthread_create)(thread, attributes, run, argument);
}

int wf_thrd_create(thrd_t *thread, thrd_start_t run, void *argument) {
    wf_before_create();
    return WF_REAL(thrd_create)(thread, run, argument);
}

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
 * wait must be told here. */
int wf_pthread_cancel(pthread_t thread) {
    struct wf_g *g = wf_current();
    if (!wf_awake()) return WF_REAL(pthread_cancel)(thread);
    struct wf_g *target = (struct wf_g *)*wf_current_frame_in(thread); /* before it can be gone */
    int error = WF_REAL(pthread_cancel)(thread);
    if (error || !target) return error;
    wf_begin(g);
    wf_store_fenced(&wf_thread_of(target)->cancel, WF_CANCEL_ASKED);
    wf_interrupt(wf_m_of(g), target);
    wf_end(g);
    return 0;
}
