#include "shim/thread/task.h"

#include "runtime/park/bind.h"
#include "runtime/park/deputy.h"
#include "shim/signal/signal.h"
#include "shim/thread/calls.h"

#include <linux/capability.h>
#include <linux/keyctl.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define IOPRIO_WHO_PROCESS 1
#define PERF_FLAG_PID_CGROUP 4
#define AFFINITY_WORDS 16

static long bind_and_forward(struct wf_thread *thread, struct wf_call *call,
                             enum wf_binding reason) {
    if (reason != WF_UNBOUND && !wf_bind(&thread->g, &thread->g, reason)) return -ENOMEM;
    return wf_forward(thread, call);
}

long wf_call_names_process(struct wf_thread *thread, struct wf_call *call) {
    if (wf_is_virtual_tid((int)call->arg[0]) && wf_g_find((int)call->arg[0]))
        call->arg[0] = wf_pid();
    return wf_forward(thread, call);
}

/* The argument of a scheduling call that holds a tid, or NULL if it names a group or a user. */
static long *tid_argument(struct wf_call *call) {
    if (call->nr == SYS_setpriority || call->nr == SYS_getpriority)
        return (int)call->arg[0] == PRIO_PROCESS ? &call->arg[1] : NULL;
    if (call->nr == SYS_ioprio_set || call->nr == SYS_ioprio_get)
        return (int)call->arg[0] == IOPRIO_WHO_PROCESS ? &call->arg[1] : NULL;
    return &call->arg[0];
}

long wf_call_get_scheduling(struct wf_thread *thread, struct wf_call *call) {
    long *tid = tid_argument(call);
    struct wf_thread *target = tid ? wf_thread_by_tid(thread, (int)*tid) : NULL;
    if (!target) return wf_forward(thread, call);
    struct wf_policy own = target->unboosted; /* inheritance is invisible, as natively */
    if (own.saved && call->nr == SYS_sched_getscheduler) return wf_policy_code(own);
    if (own.saved && call->nr == SYS_sched_getparam)
        return wf_user_store32((void *)call->arg[1], own.priority) ? 0 : -EFAULT;
    bool any_m_will_do = !wf_load(&target->g.bound) && !wf_load(&thread->g.bound);
    *tid = any_m_will_do && target != wf_main_thread() ? 0 : wf_thread_task(target);
    return wf_forward(thread, call);
}

static bool keeps_affinity(int task, size_t size, const void *given) {
    uint64_t now[AFFINITY_WORDS] = {0}, wanted[AFFINITY_WORDS] = {0};
    return wf_sys(sched_getaffinity, task, sizeof now, now) > 0 &&
           wf_user_copy(wanted, given, size < sizeof wanted ? size : sizeof wanted) &&
           !__builtin_memcmp(now, wanted, sizeof now);
}

static bool changes_nothing(const struct wf_call *call, int task) {
    const long *arg = call->arg;
    uint32_t priority;
    switch (call->nr) {
    case SYS_sched_setaffinity: return keeps_affinity(task, (uint32_t)arg[1], (void *)arg[2]);
    case SYS_setpriority: return wf_sys(getpriority, PRIO_PROCESS, task) == 20 - (int)arg[2];
    case SYS_sched_setparam: return wf_user_load32((void *)arg[1], &priority) && !priority;
    case SYS_sched_setscheduler:
        return wf_sys(sched_getscheduler, task) == (int)arg[1] &&
               wf_user_load32((void *)arg[2], &priority) && !priority;
    default: return false;
    }
}

long wf_call_set_scheduling(struct wf_thread *thread, struct wf_call *call) {
    long *tid = tid_argument(call);
    struct wf_thread *target = tid ? wf_thread_by_tid(thread, (int)*tid) : NULL;
    if (!target) return wf_forward(thread, call);
    if (!wf_load(&target->g.bound) && changes_nothing(call, wf_thread_task(target))) return 0;
    struct wf_m *m = wf_bind(&thread->g, &target->g, WF_BOUND_SCHEDULE);
    if (!m) return wf_load(&target->g.tid) ? -ENOMEM : -ESRCH;
    *tid = wf_load(&m->tid);
    long result = wf_forward(thread, call);
    struct sched_param parameters = {0};
    if (!result && !wf_sys(sched_getparam, *tid, &parameters))
        wf_store(&target->g.priority, (uint8_t)parameters.sched_priority);
    if (!result) wf_review_priority(thread->g.m, m);
    return result;
}

/* Naming one of these makes it, in the credentials of the calling task alone. */
static bool is_own_keyring(long key) {
    return (int)key == KEY_SPEC_THREAD_KEYRING || (int)key == KEY_SPEC_PROCESS_KEYRING;
}

static bool changes_keyrings(const struct wf_call *call) {
    const long *arg = call->arg;
    if (call->nr != SYS_keyctl) return is_own_keyring(arg[call->nr == SYS_add_key ? 4 : 3]);
    switch ((int)arg[0]) {
    case KEYCTL_JOIN_SESSION_KEYRING:
    case KEYCTL_ASSUME_AUTHORITY: return true;
    case KEYCTL_SET_REQKEY_KEYRING: return (int)arg[1] != KEY_REQKEY_DEFL_NO_CHANGE;
    case KEYCTL_LINK:
    case KEYCTL_GET_PERSISTENT: return is_own_keyring(arg[1]) || is_own_keyring(arg[2]);
    case KEYCTL_MOVE: return is_own_keyring(arg[3]);
    case KEYCTL_SEARCH: return is_own_keyring(arg[4]);
    default: return is_own_keyring(arg[1]);
    }
}

static enum wf_binding binding_for(const struct wf_call *call) {
    uint32_t first = (uint32_t)call->arg[0];
    switch (call->nr) {
    case SYS_ptrace: return WF_BOUND_TASK;
    case SYS_unshare:
    case SYS_setns: return WF_BOUND_NAMESPACE;
    case SYS_setfsuid:
    case SYS_setfsgid: return first == ~0U ? WF_UNBOUND : WF_BOUND_CREDENTIALS;
    case SYS_add_key:
    case SYS_request_key:
    case SYS_keyctl: return changes_keyrings(call) ? WF_BOUND_CREDENTIALS : WF_UNBOUND;
    case SYS_arch_prctl: return wf_cpu_sets_task_mode(first) ? WF_BOUND_OTHER : WF_UNBOUND;
    case SYS_landlock_restrict_self: return WF_BOUND_CREDENTIALS;
    case SYS_personality: return first == ~0U ? WF_UNBOUND : WF_BOUND_OTHER;
    default: return WF_BOUND_OTHER;
    }
}

long wf_call_change_task(struct wf_thread *thread, struct wf_call *call) {
    long result = bind_and_forward(thread, call, binding_for(call));
    if (!result && call->nr == SYS_unshare && call->arg[0] & CLONE_FILES)
        thread->g.m->own.table = true;
    return result;
}

/* Until its first set_mempolicy, the caller has the policy of all the unbound. */
static bool usual_memory_policy_is_default(void) {
    static WF_STATE int usual; /* atomic: 0, or 1 more than the mode */
    int mode = MPOL_DEFAULT;
    if (!wf_load(&usual)) {
        wf_sys(get_mempolicy, &mode, NULL, 0, NULL, 0);
        wf_cas(&usual, &(int){0}, mode + 1);
    }
    return wf_load(&usual) == MPOL_DEFAULT + 1;
}

/* libnuma tries a policy as it is loaded, and goes back to the default. */
long wf_call_set_mempolicy(struct wf_thread *thread, struct wf_call *call) {
    bool is_usual = usual_memory_policy_is_default() && (int)call->arg[0] == MPOL_DEFAULT;
    long result = bind_and_forward(thread, call, is_usual ? WF_UNBOUND : WF_BOUND_MEMORY_POLICY);
    if (is_usual && !result) wf_binding_shared(&thread->g, WF_BOUND_MEMORY_POLICY);
    return result;
}

long wf_call_capabilities(struct wf_thread *thread, struct wf_call *call) {
    struct __user_cap_header_struct header, *given = (void *)call->arg[0];
    if (!wf_user_copy(&header, given, sizeof header)) return -EFAULT;
    struct wf_thread *target = wf_thread_by_tid(thread, header.pid);
    if (target) header.pid = target == thread ? 0 : wf_thread_task(target);
    uint32_t version = header.version;
    call->arg[0] = (long)&header;
    long result =
        bind_and_forward(thread, call, call->nr == SYS_capset ? WF_BOUND_CREDENTIALS : WF_UNBOUND);
    if (header.version != version) wf_user_store32(&given->version, header.version);
    return result;
}

long wf_call_perf_event_open(struct wf_thread *thread, struct wf_call *call) {
    bool names_cgroup = call->arg[4] & PERF_FLAG_PID_CGROUP;
    struct wf_thread *target = names_cgroup ? NULL : wf_thread_by_tid(thread, (int)call->arg[1]);
    struct wf_m *m = target ? wf_bind(&thread->g, &target->g, WF_BOUND_TASK) : NULL;
    if (m) call->arg[1] = m->tid;
    return wf_forward(thread, call);
}

static long set_name(struct wf_thread *thread, const char *given) {
    char name[WF_NAME_SIZE] = {0};
    for (size_t i = 0; i < sizeof name - 1 && (!i || name[i - 1]); i++)
        if (!wf_user_load8(given + i, (uint8_t *)&name[i])) return -EFAULT;
    wf_thread_rename(thread, thread, name, sizeof name);
    return 0;
}

static enum wf_binding binding_for_prctl(const struct wf_call *call) {
    switch ((int)call->arg[0]) {
    case PR_SET_PDEATHSIG: return WF_BOUND_TASK;
    case PR_CAP_AMBIENT:
        return call->arg[1] == PR_CAP_AMBIENT_IS_SET ? WF_UNBOUND : WF_BOUND_CREDENTIALS;
    case PR_SET_KEEPCAPS:
    case PR_CAPBSET_DROP:
    case PR_SET_SECUREBITS: return WF_BOUND_CREDENTIALS;
    case PR_SET_NO_NEW_PRIVS: return WF_BOUND_SECCOMP; /* a filter for all tasks spreads it too */
    case PR_SET_TSC: return call->arg[1] == PR_TSC_SIGSEGV ? WF_BOUND_OTHER : WF_UNBOUND;
    case PR_SET_SPECULATION_CTRL:
    case PR_SET_IO_FLUSHER:
    case PR_MCE_KILL:
    case PR_SCHED_CORE: return WF_BOUND_OTHER;
    default: return WF_UNBOUND;
    }
}

long wf_prctl_call(struct wf_thread *thread, struct wf_call *call) {
    void *pointer = (void *)call->arg[1];
    switch ((int)call->arg[0]) {
    case PR_SET_NAME: return set_name(thread, pointer);
    case PR_GET_NAME: return wf_user_copy(pointer, thread->name, sizeof thread->name) ? 0 : -EFAULT;
    case PR_GET_TID_ADDRESS:
        return wf_user_store64(pointer, (uint64_t)thread->clear_tid) ? 0 : -EFAULT;
    case PR_SET_TIMERSLACK:
        thread->timer_slack = (uint32_t)wf_min(call->arg[1], UINT32_MAX);
        return 0;
    case PR_GET_TIMERSLACK:
        return thread->timer_slack ? (long)thread->timer_slack : wf_forward(thread, call);
    case PR_SET_SYSCALL_USER_DISPATCH: return -EINVAL; /* a task has only one, and weft uses it */
    case PR_GET_PDEATHSIG:
        if (thread != wf_main_thread() || wf_load(&thread->g.bound)) break;
        return wf_user_store32(pointer, (uint32_t)wf_process.parent_death) ? 0 : -EFAULT;
    default: break;
    }
    return bind_and_forward(thread, call, binding_for_prctl(call));
}
