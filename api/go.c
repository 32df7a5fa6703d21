/* Spawning, yielding, sleeping, and the number of Ps. */
#include "api/call.h"

#include <sys/sysinfo.h>

/* No writes after prepare_attributes. */
static pthread_attr_t detached;

static void prepare_attributes(void) {
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
}

int weft_go(void (*run)(void *), void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!run) return EINVAL;
    wf_api_prepare();
    pthread_once(&once, prepare_attributes);
    /* Nobody reads a detached thread's result, so on x86-64 `run` can be its start routine. A
     * closure would have to be freed in the new thread, which sets up a malloc cache for it. */
    pthread_t thread;
    return pthread_create(&thread, &detached, (void *(*)(void *))(void (*)(void))run, argument);
}

void weft_yield(void) {
    struct wf_g *g = wf_api_begin();
    if (g)
        wf_yield(g);
    else
        sched_yield();
    wf_end(g);
}

int64_t weft_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return wf_nanoseconds(&now);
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
        wf_set_procs(g, (unsigned)procs);
        interrupted = wf_interrupted(g);
        wf_end(g);
    }
    return 0;
}

long weft_counter(const char *name) {
    return name ? wf_counter(name) : -1;
}
