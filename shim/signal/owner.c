/* The owners of files, to whom SIGIO, SIGURG and their F_SETSIG forms go.
 *
 * The kernel records a task, and drops the signals once that has gone. So a thread that becomes an
 * owner is bound, whether it is named or, as for a lease, is simply the caller. */
#include "runtime/park/bind.h"
#include "shim/signal/internal.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

/* Returns the tid of the task that the thread now has, or `tid` itself if it is no thread. */
static int task_for(struct wf_thread *thread, int tid) {
    struct wf_thread *owner = tid > 0 ? wf_thread_by_tid(thread, tid) : NULL;
    struct wf_m *m = owner ? wf_bind(&thread->g, &owner->g, WF_BOUND_TASK) : NULL;
    if (!m) return tid;
    wf_aim_at(thread, owner, m);
    return wf_load(&m->tid);
}

/* Signals for the whole process prefer the main thread anyway. */
static int task_for_process(struct wf_thread *thread, int id) {
    return id == wf_pid() ? id : task_for(thread, id);
}

static int thread_for(long task) {
    struct wf_g *g = task > 0 ? wf_g_bound_to(task) : NULL;
    return g ? wf_load(&g->tid) : (int)task;
}

static long as_owner(struct wf_thread *thread, struct wf_call *call) {
    task_for(thread, thread->g.tid);
    return wf_forward(thread, call);
}

/* A terminal or a tunnel that has no owner takes whoever turns O_ASYNC on. */
static void before_async(struct wf_thread *thread, int fd) {
    struct f_owner_ex owner = {0};
    struct statx file = {0};
    if (!wf_sys(fcntl, fd, F_GETOWN_EX, &owner) && !owner.pid &&
        !wf_sys(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &file) &&
        S_ISCHR(file.stx_mode) && wf_sys(ioctl, fd, TIOCGPGRP, &owner.pid))
        task_for(thread, thread->g.tid);
}

static long set_from(struct wf_thread *thread, struct wf_call *call, bool extended) {
    struct f_owner_ex owner = {F_OWNER_PID, 0};
    void *given = (void *)call->arg[2], *copy = extended ? (void *)&owner : &owner.pid;
    if (!wf_user_copy(copy, given, extended ? sizeof owner : sizeof owner.pid))
        return wf_forward(thread, call);
    if (owner.type == F_OWNER_TID) owner.pid = task_for(thread, owner.pid);
    if (owner.type == F_OWNER_PID) owner.pid = task_for_process(thread, owner.pid);
    call->arg[2] = (long)copy;
    return wf_forward(thread, call);
}

static long get_into(struct wf_thread *thread, struct wf_call *call, int *id) {
    long result = wf_forward(thread, call);
    uint32_t task;
    if (!result && wf_user_load32(id, &task)) wf_user_store32(id, (uint32_t)thread_for((int)task));
    return result;
}

static bool owner_fcntl(struct wf_thread *thread, struct wf_call *call, long *result) {
    int value = (int)call->arg[2];
    switch ((int)call->arg[1]) {
    case F_SETOWN:
        call->arg[2] = task_for_process(thread, value);
        *result = wf_forward(thread, call);
        return true;
    case F_SETOWN_EX: *result = set_from(thread, call, true); return true;
    case F_GETOWN: *result = thread_for(wf_forward(thread, call)); return true;
    case F_GETOWN_EX:
        *result = get_into(thread, call, &((struct f_owner_ex *)call->arg[2])->pid);
        return true;
    case F_SETLEASE:
    case F_NOTIFY:
        if (value == ((int)call->arg[1] == F_SETLEASE ? F_UNLCK : 0)) return false;
        *result = as_owner(thread, call);
        return true;
    case F_SETSIG:
        if (value > 0 && value <= WF_SIGNALS) wf_aimed_signals_add(WF_SIGNAL_BIT(value));
        wf_aimed_follow(thread);
        return false;
    case F_SETFL:
        if (value & O_ASYNC) before_async(thread, (int)call->arg[0]);
        return false;
    default: return false;
    }
}

bool wf_owner_call(struct wf_thread *thread, struct wf_call *call, long *result) {
    if (call->nr == SYS_fcntl) return owner_fcntl(thread, call, result);
    switch ((unsigned)call->arg[1]) {
    case FIOSETOWN:
    case SIOCSPGRP: *result = set_from(thread, call, false); return true;
    case FIOGETOWN:
    case SIOCGPGRP: *result = get_into(thread, call, (int *)call->arg[2]); return true;
    case FIOASYNC: before_async(thread, (int)call->arg[0]); return false;
    default: return false;
    }
}
