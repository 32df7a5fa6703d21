/* Installing filters, and knowing which of them a thread is under. A thread that installs one is
 * bound, so its own are listed from its M. */
#include "runtime/base/report.h"
#include "runtime/mem/pages.h"
#include "runtime/park/bind.h"
#include "runtime/park/filters.h"
#include "shim/core/arguments.h"
#include "shim/seccomp/filter.h"
#include "shim/signal/signal.h"

#include <linux/audit.h>
#include <sys/prctl.h>

#define AMENDED_BYTES (BPF_MAXINSNS * sizeof(struct sock_filter))

/* Both atomic. */
static WF_STATE const struct wf_filter *filter_of_all;
static WF_STATE uint32_t serials;

static bool enters_strict_mode(const struct wf_call *call) {
    const long *arg = call->arg;
    if (call->nr == SYS_prctl)
        return (int)arg[0] == PR_SET_SECCOMP && arg[1] == SECCOMP_MODE_STRICT;
    return call->nr == SYS_seccomp && (int)arg[0] == SECCOMP_SET_MODE_STRICT && !(int)arg[1] &&
           !arg[2];
}

bool wf_installs_filter(const struct wf_call *call) {
    const long *arg = call->arg; /* libseccomp probes for features with a null filter */
    bool sets = call->nr == SYS_prctl
                    ? (int)arg[0] == PR_SET_SECCOMP && arg[1] == SECCOMP_MODE_FILTER
                    : call->nr == SYS_seccomp && (int)arg[0] == SECCOMP_SET_MODE_FILTER;
    return (sets && arg[2]) || enters_strict_mode(call);
}

/* A filter can be given to all threads only if their own are among its predecessors. So the later
 * of the two lists includes the other. */
static const struct wf_filter *filters_of(const struct wf_thread *thread) {
    const struct wf_filter *all = wf_load_acquire(&filter_of_all), *own = thread->g.m->own.filter;
    return own && (!all || own->serial > all->serial) ? own : all;
}

/* A tracer or a supervisor may yet let the call through, so those actions count as allowing it. */
bool wf_filters_refuse(const struct wf_thread *thread, const struct wf_call *call) {
    struct seccomp_data data = {.nr = (int)call->nr,
                                .arch = AUDIT_ARCH_X86_64,
                                .instruction_pointer = (uintptr_t)wf_syscall_window_end};
    __builtin_memcpy(data.args, call->arg, sizeof data.args);
    for (const struct wf_filter *filter = filters_of(thread); filter; filter = filter->previous)
        if ((int32_t)(wf_filter_run(filter, &data) & SECCOMP_RET_ACTION_FULL) <=
            (int32_t)SECCOMP_RET_ERRNO)
            return true;
    return false;
}

/* The kernel checks the rest. These two faults could be hidden by the steps that weft adds. */
static bool stays_within(const struct wf_filter *filter) {
    for (uint32_t i = 0; i < filter->length; i++) {
        const struct sock_filter *step = &filter->steps[i];
        uint32_t farthest = BPF_OP(step->code) == BPF_JA ? step->k : wf_max(step->jt, step->jf);
        if (BPF_CLASS(step->code) == BPF_JMP && farthest >= filter->length - i - 1) return false;
    }
    return BPF_CLASS(filter->steps[filter->length - 1].code) == BPF_RET;
}

/* The flags go up first, so that no thread makes a call in a form of weft's under the filter. */
static long put_in_force(struct wf_thread *thread, struct wf_call *call, struct wf_filter *filter) {
    unsigned flags = call->nr == SYS_seccomp ? (unsigned)call->arg[1] : 0;
    bool for_all = flags & SECCOMP_FILTER_FLAG_TSYNC;
    wf_add(&wf_process.filters, 1);
    wf_add(&wf_process.filters_of_all, for_all);
    long result = wf_forward(thread, call);
    if (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER ? result < 0 : result != 0) {
        wf_add(&wf_process.filters_of_all, -for_all);
        wf_add(&wf_process.filters, -1);
        return result;
    }
    filter->previous = filters_of(thread);
    filter->serial = wf_add(&serials, 1) + 1;
    thread->g.m->own.filter = filter;
    if (for_all) {
        wf_store_release(&filter_of_all, filter);
        wf_binding_shared(&thread->g, WF_BOUND_SECCOMP);
    }
    wf_expect_killed_ms();
    return result;
}

static long amend_and_install(struct wf_thread *thread, struct wf_call *call,
                              struct wf_filter *filter) {
    struct sock_fprog amended = {0, wf_pages_map(AMENDED_BYTES)};
    if (!amended.filter) return -ENOMEM;
    amended.len = (unsigned short)wf_filter_amend(filter, amended.filter);
    if (!amended.len)
        wf_report("a seccomp filter of %u steps leaves no room for weft's", filter->length);
    struct wf_call with_amended = *call;
    with_amended.arg[2] = (long)&amended;
    long result = amended.len ? put_in_force(thread, &with_amended, filter) : -ENOMEM;
    wf_pages_unmap(amended.filter, AMENDED_BYTES);
    return result;
}

static long install(struct wf_thread *thread, struct wf_call *call, struct sock_fprog given) {
    if (!given.len || given.len > BPF_MAXINSNS || !given.filter) return wf_forward(thread, call);
    size_t bytes = given.len * sizeof *given.filter, size = sizeof(struct wf_filter) + bytes;
    struct wf_filter *filter = wf_pages_map(size);
    if (!filter) return -ENOMEM;
    filter->length = given.len;
    long result = wf_user_copy(filter->steps, given.filter, bytes) && stays_within(filter)
                      ? amend_and_install(thread, call, filter)
                      : wf_forward(thread, call); /* for the kernel's own error */
    if (!filter->serial) wf_pages_unmap(filter, size);
    return result;
}

/* The real thing would kill the M at weft's next call, so a filter plays its part. That needs
 * no_new_privs, which means nothing to a thread that can never exec. */
static long enter_strict_mode(struct wf_thread *thread) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 4, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_THREAD),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (wf_sys(prctl, PR_GET_SECCOMP)) return -EINVAL; /* the modes do not mix */
    wf_sys(prctl, PR_SET_NO_NEW_PRIVS, 1);
    struct wf_call call = {SYS_seccomp, {SECCOMP_SET_MODE_FILTER}};
    return install(thread, &call, (struct sock_fprog){wf_count(steps), steps});
}

long wf_install_filter(struct wf_thread *thread, struct wf_call *call) {
    if (!wf_bind(&thread->g, &thread->g, WF_BOUND_SECCOMP)) return -ENOMEM;
    if (enters_strict_mode(call)) return enter_strict_mode(thread);
    struct sock_fprog given;
    if (!wf_user_copy(&given, (void *)call->arg[2], sizeof given)) return wf_forward(thread, call);
    return install(thread, call, given);
}
