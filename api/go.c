/* Yielding, sleeping, and the number of Ps. */
#include "api/call.h"
#include "runtime/policy/next.h"

#include <sys/sysinfo.h>

void weft_yield(void) {
    struct wf_g *g = wf_api_begin();
    if (g)
        wf_yield(g);
    else
        sched_yield();
    wf_end(g);
}

/* Not through clock_gettime, which another library may wrap: deadlines are on the real clock. */
int64_t weft_now(void) {
    return wf_now();
}

void weft_sleep(int64_t duration) {
    if (duration <= 0) return;
    int64_t deadline = wf_min(wf_time_add(weft_now(), duration), WF_NEVER - 1); /* no deadlock */
    struct wf_waiter waiter;
    wf_wait_begin_for(&waiter, wf_api_begin(), (uintptr_t)&waiter, WF_FOR_SLEEP);
    wf_api_wait_and_end(&waiter, deadline);
}

int weft_procs(void) {
    if (wf_api_prepare()) return (int)wf_procs();
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) ? get_nprocs() : CPU_COUNT(&usable);
}

int weft_set_procs(int procs) {
    if (procs < 1 || procs > WF_MAX_PROCS) return EINVAL;
    for (bool interrupted = true; interrupted;) {
        struct wf_g *g = wf_api_begin();
        if (!g) return ENOTSUP;
        bool changed = wf_set_procs(g, (unsigned)procs);
        interrupted = wf_interrupted(g);
        wf_end(g);
        if (!changed) return ENOMEM;
    }
    return 0;
}

long weft_counter(const char *name) {
    return name ? wf_counter(name) : -1;
}
