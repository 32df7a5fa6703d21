/* The system calls that send a signal. */
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

static bool is_signal(long number) {
    return number >= 0 && number <= WF_SIGNALS;
}

/* Fills in *info from the program's, or as the kernel does for `code`. */
static bool describe(siginfo_t *info, int signal, const void *given, int code) {
    __builtin_memset(info, 0, sizeof *info);
    if (given && !wf_user_copy(info, given, WF_SIGINFO_BYTES)) return false;
    info->si_signo = signal;
    if (given) return true;
    info->si_code = code;
    info->si_pid = wf_pid();
    info->si_uid = (uid_t)wf_sys(getuid);
    return true;
}

/* Only the kernel may claim these codes, except to oneself. */
static bool is_forged(const siginfo_t *info) {
    return info->si_code >= 0 || info->si_code == SI_TKILL;
}

static long send_to_thread(struct wf_thread *thread, struct wf_call *call, int tid, int signal,
                           const void *given) {
    if (tid <= 0) return -EINVAL;
    struct wf_thread *target = wf_thread_by_tid(thread, tid);
    if (!target && tid == wf_pid()) return 0; /* a main thread that has ended lingers */
    if (!target) return wf_is_virtual_tid(tid) ? -ESRCH : wf_forward(thread, call);
    siginfo_t info;
    if (!describe(&info, signal, given, SI_TKILL)) return -EFAULT;
    if (given && is_forged(&info) && target != thread) return -EPERM;
    if (!is_signal(signal)) return -EINVAL;
    if (!wf_is_virtual_tid(tid)) tid = wf_load(&target->g.tid);
    return signal ? wf_signal_send(thread->g.m, target, tid, &info) : 0;
}

long wf_call_tkill(struct wf_thread *thread, struct wf_call *call) {
    return send_to_thread(thread, call, (int)call->arg[0], (int)call->arg[1], NULL);
}

/* tgkill and rt_tgsigqueueinfo. */
long wf_call_tgkill(struct wf_thread *thread, struct wf_call *call) {
    if ((int)call->arg[0] != wf_pid()) return wf_forward(thread, call);
    bool has_info = call->nr == SYS_rt_tgsigqueueinfo;
    if (has_info && !call->arg[3]) return -EFAULT;
    return send_to_thread(thread, call, (int)call->arg[1], (int)call->arg[2],
                          has_info ? (void *)call->arg[3] : NULL);
}

/* kill, rt_sigqueueinfo and pidfd_send_signal. */
long wf_call_kill(struct wf_thread *thread, struct wf_call *call) {
    int pid = call->nr == SYS_pidfd_send_signal ? 0 : (int)call->arg[0], signal = (int)call->arg[1];
    bool to_caller = pid == thread->g.tid;
    if (wf_is_virtual_tid(pid) && wf_g_find(pid)) call->arg[0] = pid = wf_pid();
    long result = 0;
    if (pid == wf_pid() && signal && is_signal(signal) &&
        WF_SIGNAL_BIT(signal) & wf_never_blocked()) {
        siginfo_t info; /* in the kernel it could swallow a trap or a kick */
        if (!describe(&info, signal, call->nr == SYS_kill ? NULL : (void *)call->arg[2], SI_USER))
            return -EFAULT;
        wf_process_catch(&info, 0);
    } else {
        /* The kernel lets a task make up the sender only if it names its own tid. */
        if (to_caller && call->nr == SYS_rt_sigqueueinfo) call->arg[0] = thread->g.m->tid;
        result = wf_forward(thread, call);
    }
    if (!result && signal && (pid <= 0 || pid == wf_pid() || to_caller))
        wf_signals_route(thread->g.m);
    return result;
}
