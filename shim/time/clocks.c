/* Sleeps, and the CPU clocks of threads. */
#include "runtime/core/cputime.h"
#include "runtime/park/bind.h"
#include "runtime/park/wait.h"
#include "shim/signal/signal.h"
#include "shim/time/calls.h"

#include <sys/resource.h>

static long sleep_until(struct wf_thread *thread, struct wf_deadline deadline, void *remaining) {
    for (enum wf_wake wake; (wake = wf_sleep(&thread->g, deadline)) != WF_TIMED_OUT;) {
        if (wake != WF_INTERRUPTED || !wf_signal_take(thread)) continue;
        struct timespec left = wf_timespec(wf_deadline_left(deadline));
        return remaining && !wf_user_copy(remaining, &left, sizeof left) ? -EFAULT : -EINTR;
    }
    return 0;
}

static long sleep_for(struct wf_thread *thread, long duration, long remaining) {
    struct wf_deadline deadline;
    long error = duration ? wf_read_timeout((void *)duration, &deadline) : -EFAULT;
    return error ? error : sleep_until(thread, deadline, (void *)remaining);
}

long wf_call_nanosleep(struct wf_thread *thread, struct wf_call *call) {
    return sleep_for(thread, call->arg[0], call->arg[1]);
}

/* The G whose CPU clock this is, or NULL. */
static struct wf_thread *clock_owner(struct wf_thread *thread, clockid_t clock) {
    if (!wf_is_thread_clock(clock)) return NULL;
    return clock < 0 ? wf_thread_by_tid(thread, ~(clock >> 3)) : thread;
}

/* Makes the call's clock that of the owner's own M. */
static void bind_clock(struct wf_thread *thread, struct wf_call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    struct wf_thread *owner = clock_owner(thread, clock);
    struct wf_m *m = owner ? wf_bind(&thread->g, &owner->g, WF_BOUND_TASK) : NULL;
    if (m && clock < 0) call->arg[0] = wf_cpu_clock(m->tid, clock & 7);
}

long wf_call_clock_nanosleep(struct wf_thread *thread, struct wf_call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME) {
        if (clock < 0 && clock_owner(thread, clock) == thread) return -EINVAL;
        if (clock < 0) bind_clock(thread, call);
        return wf_forward_slow(thread, call);
    }
    if (!(call->arg[1] & TIMER_ABSTIME)) return sleep_for(thread, call->arg[2], call->arg[3]);
    struct wf_deadline deadline = {.realtime = clock == CLOCK_REALTIME};
    long error = call->arg[2] ? wf_read_time((void *)call->arg[2], &deadline.at) : -EFAULT;
    return error || !wf_deadline_left(deadline) ? error : sleep_until(thread, deadline, NULL);
}

long wf_call_clock_gettime(struct wf_thread *thread, struct wf_call *call) {
    struct wf_thread *owner = clock_owner(thread, (clockid_t)call->arg[0]);
    if (!owner) return wf_forward(thread, call);
    struct timespec time = wf_timespec(wf_g_cpu_time(&owner->g));
    return wf_user_copy((void *)call->arg[1], &time, sizeof time) ? 0 : -EFAULT;
}

/* clock_getres and clock_settime, which answer alike for every thread's clock. */
long wf_call_clock_other(struct wf_thread *thread, struct wf_call *call) {
    clockid_t clock = (clockid_t)call->arg[0];
    if (clock < 0 && clock_owner(thread, clock)) call->arg[0] = wf_cpu_clock(0, clock & 7);
    return wf_forward(thread, call);
}

long wf_call_timer_create(struct wf_thread *thread, struct wf_call *call) {
    bind_clock(thread, call);
    return wf_timer_create(thread, call);
}

/* weft cannot tell a thread's system time from its user time, nor count its faults. */
long wf_call_getrusage(struct wf_thread *thread, struct wf_call *call) {
    if ((int)call->arg[0] != RUSAGE_THREAD) return wf_forward(thread, call);
    struct rusage usage = {0};
    wf_sys(getrusage, RUSAGE_THREAD, &usage);
    usage = (struct rusage){.ru_maxrss = usage.ru_maxrss, .ru_nvcsw = (long)thread->g.parks};
    int64_t used = wf_g_cpu_time(&thread->g);
    usage.ru_utime = (struct timeval){used / WF_SECOND, used % WF_SECOND / WF_US};
    return wf_user_copy((void *)call->arg[1], &usage, sizeof usage) ? 0 : -EFAULT;
}
