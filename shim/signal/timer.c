/* POSIX timers that signal one thread. The kernel knows no virtual tid, so such a timer signals
 * sysmon, with weft's own signal, and sysmon passes the real one on. */
#include "runtime/mem/pool.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

struct thread_timer {
    struct wf_link link;
    int id, tid, signal, overrun;
};

static WF_STATE struct wf_lock lock; /* guards the list and its records */
static WF_STATE struct wf_list timers;
static WF_STATE struct wf_pool records;

/* Also moves it to the front. */
static struct thread_timer *find_locked(int id) {
    for (uint32_t left = timers.length; left; left--) {
        if (((struct thread_timer *)timers.head)->id == id)
            return (struct thread_timer *)timers.head;
        wf_list_push(&timers, wf_list_pop(&timers));
    }
    return NULL;
}

long wf_timer_create(struct wf_thread *thread, struct wf_call *call) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    if (call->arg[1] && !wf_user_copy(&event, (void *)call->arg[1], sizeof event))
        return wf_forward(thread, call);
    if (wf_is_cpu_clock((clockid_t)call->arg[0]) && event.sigev_notify == SIGEV_SIGNAL &&
        event.sigev_signo > 0 && event.sigev_signo <= WF_SIGNALS)
        wf_cpu_signals_add(WF_SIGNAL_BIT(event.sigev_signo));
    if (event.sigev_notify != SIGEV_THREAD_ID || !event._sigev_un._tid)
        return wf_forward(thread, call);
    struct wf_thread *target = wf_thread_by_tid(thread, event._sigev_un._tid);
    if (!target) return wf_forward(thread, call);
    if (event.sigev_signo < 1 || event.sigev_signo > WF_SIGNALS) return -EINVAL;

    struct thread_timer *timer = wf_pool_alloc(&records, 0, sizeof *timer);
    if (!timer) return -EAGAIN;
    *timer = (struct thread_timer){.tid = wf_load(&target->g.tid), .signal = event.sigev_signo};
    event.sigev_signo = WF_SIGKICK;
    event._sigev_un._tid = wf_sysmon()->tid;
    call->arg[1] = (long)&event;
    long result = wf_forward(thread, call);
    if (result || !wf_user_load32((void *)call->arg[2], (uint32_t *)&timer->id)) {
        wf_pool_put(&records, 0, &timer->link);
        return result;
    }
    wf_lock(&lock, WF_RANK_POSIX_TIMERS);
    wf_list_push_front(&timers, &timer->link);
    wf_unlock(&lock, WF_RANK_POSIX_TIMERS);
    return 0;
}

long wf_call_timer_delete(struct wf_thread *thread, struct wf_call *call) {
    long result = wf_forward(thread, call);
    wf_lock(&lock, WF_RANK_POSIX_TIMERS);
    if (!result && find_locked((int)call->arg[0])) wf_pool_put(&records, 0, wf_list_pop(&timers));
    wf_unlock(&lock, WF_RANK_POSIX_TIMERS);
    return result;
}

long wf_call_timer_getoverrun(struct wf_thread *thread, struct wf_call *call) {
    wf_lock(&lock, WF_RANK_POSIX_TIMERS);
    const struct thread_timer *timer = find_locked((int)call->arg[0]);
    long overrun = timer ? timer->overrun : -1;
    wf_unlock(&lock, WF_RANK_POSIX_TIMERS);
    return overrun >= 0 ? overrun : wf_forward(thread, call);
}

void wf_timer_signals_pass_on(struct wf_m *sysmon) {
    siginfo_t info;
    /* A timer that fires without pause must not keep sysmon here; it will be called again. */
    for (uint32_t left = wf_load(&timers.length) + 1;
         left && wf_kernel_dequeue(WF_SIGNAL_BIT(WF_SIGKICK), &info); left--) {
        if (info.si_code != SI_TIMER) continue;
        wf_lock(&lock, WF_RANK_POSIX_TIMERS);
        struct thread_timer *timer = find_locked(info.si_timerid);
        struct wf_g *target = timer ? wf_g_find(timer->tid) : NULL;
        if (target) {
            info.si_signo = timer->signal;
            timer->overrun =
                (int)wf_max(wf_queue_put(sysmon, wf_thread_of(target), timer->tid, &info), 0);
        }
        wf_unlock(&lock, WF_RANK_POSIX_TIMERS);
    }
}
