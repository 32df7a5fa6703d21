/* Real children, and exec.
 *
 * The kernel turns dispatch off in a child, and a cleared wf_current_frame lets its rewritten
 * sites through. So the child needs only to be given what weft had kept from the kernel: the
 * dispositions, the mask and the alternate stack. It gets the last two and its registers in one
 * step, from rt_sigreturn, so no signal finds it half-way. */
#include "runtime/arch/vectors.h"
#include "runtime/mem/pages.h"
#include "runtime/monitor/boot.h"
#include "runtime/park/bind.h"
#include "runtime/policy/kernel.h"
#include "shim/futex/futex.h"
#include "shim/io/descriptor.h"
#include "shim/rewrite/rewrite.h"
#include "shim/signal/signal.h"
#include "shim/thread/calls.h"
#include "shim/thread/clone.h"

#include <linux/sched.h>
#include <sys/prctl.h>

struct child {
    char stack[4096];
    uint64_t flags;
    const struct wf_call *call;
    uintptr_t tls, gs;
    struct wf_regs regs;
    struct wf_signal_state state;
    struct wf_xsave *vectors;
    char name[WF_NAME_SIZE];
    uint64_t timer_slack;
};

static void forget_weft(const struct child *child) {
    void (*after_fork)(void) = wf_process.after_fork;
    wf_rewrite_resume();
    if (child->flags & CLONE_FILES)
        wf_state_clear(); /* the descriptors are still the parent's */
    else
        wf_hidden_close_all();
    wf_runtime_forget();
    after_fork();
}

static void run_child(void *argument) {
    const struct child *child = argument;
    if (!(child->flags & CLONE_SETTLS)) wf_set_tls_base(child->tls);
    wf_set_gs_base(child->gs);
    if (!(child->flags & CLONE_SIGHAND)) wf_actions_expose(child->flags & CLONE_CLEAR_SIGHAND);
    wf_sys(prctl, PR_SET_NAME, child->name);
    if (child->timer_slack) wf_sys(prctl, PR_SET_TIMERSLACK, child->timer_slack);
    if (!(child->flags & CLONE_VM)) forget_weft(child);
    wf_sigframe_resume(&child->regs, child->vectors, &child->state);
}

/* A child that shares the memory and runs beside its parent cannot use the parent's gate stack.
 * Nothing tells when it has started, so its copy stays mapped. */
static struct child *copy_for_stranger(const struct child *child) {
    size_t offset = wf_round_up(sizeof *child, WF_CACHE_LINE),
           size = child->vectors->note.extended_size;
    struct child *copy = wf_pages_map(offset + size);
    if (!copy) return NULL;
    *copy = *child;
    copy->vectors = __builtin_memcpy((char *)copy + offset, child->vectors, size);
    copy->state.alt_stack = (stack_t){.ss_flags = SS_DISABLE};
    return copy;
}

static long make_child(void *argument) {
    struct child *child = argument;
    bool copies_memory = !(child->flags & CLONE_VM);
    if (copies_memory) wf_rewrite_pause();
    uint64_t mask = wf_set_task_mask(~0UL);
    long result = wf_syscall_clone_for_program(child->call, child->stack + sizeof child->stack,
                                               run_child, child);
    wf_set_task_mask(mask);
    if (copies_memory) wf_rewrite_resume();
    return result;
}

long wf_clone_task(struct wf_thread *thread, struct wf_call *call, const struct wf_clone *clone) {
    struct wf_g *g = &thread->g;
    bool stranger = clone->flags & CLONE_VM && !(clone->flags & CLONE_VFORK);
    bool shares_tls = stranger && !(clone->flags & CLONE_SETTLS);
    struct child local, *child = &local;
    local.flags = clone->flags;
    local.call = call;
    local.tls = wf_tls_base();
    local.gs = wf_gs_base();
    local.state = (struct wf_signal_state){thread->signals.mask, thread->signals.alt_stack};
    local.vectors = wf_vectors_export(&g->frame);
    local.timer_slack = thread->timer_slack;
    __builtin_memcpy(local.name, thread->name, sizeof local.name);
    wf_frame_child_regs(&g->frame, clone->stack, &local.regs);
    if (stranger) {
        if ((shares_tls && !wf_bind(g, g, WF_BOUND_TASK)) || !(child = copy_for_stranger(&local)))
            return -EAGAIN;
        wf_futexes_share_with_strangers(thread);
    }

    wf_table_shared(thread);
    wf_children_expect(thread);
    struct wf_frame *own = wf_current_frame;
    wf_current_frame = NULL;
    long result = wf_on_own_task(g, make_child, child);
    /* A parent that goes on sharing its TLS is known from now on only by its traps. */
    if (!shares_tls || result < 0) wf_current_frame = own;
    wf_children_add(thread, result);
    return result;
}

long wf_call_exec(struct wf_thread *thread, struct wf_call *call) {
    struct wf_g *g = &thread->g;
    if (thread == wf_main_thread() && wf_process.parent_death) wf_bind(g, g, WF_BOUND_TASK);
    if (wf_signal_take(thread)) return -WF_ERESTARTNOINTR;
    struct wf_loan loan;
    wf_signals_lend(thread, &loan);
    wf_kernel_enter(g);
    wf_actions_expose(true);
    uint64_t mask = wf_set_task_mask(thread->signals.mask);
    long result = wf_syscall_interruptible(call, &(uint32_t){0});
    wf_set_task_mask(mask);
    wf_actions_reclaim();
    wf_kernel_leave(g);
    wf_signals_recall(thread, &loan);
    return result == -WF_ERESTARTSYS ? -WF_ERESTARTNOINTR : result;
}
