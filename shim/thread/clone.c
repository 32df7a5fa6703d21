/* The start and the end of a thread. glibc builds the thread; weft stands in for the kernel. */
#include "shim/thread/clone.h"

#include "runtime/base/report.h"
#include "runtime/mem/stack.h"
#include "runtime/park/bind.h"
#include "runtime/policy/next.h"
#include "runtime/policy/ready.h"
#include "shim/futex/futex.h"
#include "shim/signal/signal.h"
#include "shim/thread/calls.h"
#include "shim/thread/rseq.h"

#include <linux/sched.h>

#define GLIBC_THREAD_FLAGS                                                                         \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID)

static WF_STATE bool main_has_ended; /* atomic */

static long read_arguments(const struct wf_call *call, struct wf_clone *clone) {
    const long *arg = call->arg;
    if (call->nr == SYS_clone3) {
        struct clone_args args;
        if ((size_t)arg[1] < CLONE_ARGS_SIZE_VER0) return -EINVAL;
        if (!wf_user_copy(&args, (void *)arg[0], CLONE_ARGS_SIZE_VER0)) return -EFAULT;
        *clone = (struct wf_clone){args.flags, args.stack + args.stack_size, args.tls,
                                   (uint32_t *)args.parent_tid, (uint32_t *)args.child_tid};
    } else if (call->nr == SYS_clone) {
        *clone = (struct wf_clone){(uint32_t)arg[0], (uintptr_t)arg[1], (uintptr_t)arg[4],
                                   (uint32_t *)arg[2], (uint32_t *)arg[3]};
    } else {
        *clone = (struct wf_clone){.flags = call->nr == SYS_vfork ? CLONE_VM | CLONE_VFORK : 0};
    }
    return 0;
}

/* Only then does the new thread have a wf_current_frame of its own. */
static bool is_glibc_thread(const struct wf_clone *clone) {
    const struct wf_tcb *tcb = (struct wf_tcb *)clone->tls;
    uint64_t self, guard;
    return clone->flags == GLIBC_THREAD_FLAGS && clone->stack &&
           wf_user_load64(&tcb->self, &self) && self == clone->tls &&
           wf_user_load64(&tcb->stack_guard, &guard) &&
           guard == ((struct wf_tcb *)wf_tls_base())->stack_guard;
}

struct wf_thread *wf_thread_new(struct wf_thread *parent) {
    struct wf_thread *child = wf_thread_of(wf_g_new(&parent->g));
    if (!child) return NULL;
    if (wf_unlikely(wf_load(&parent->g.binding)) && !wf_bind_child(&parent->g, &child->g)) {
        wf_g_discard(parent->g.m, &child->g);
        return NULL;
    }
    wf_signals_inherit(child, parent);
    child->robust_list = NULL;
    child->carrier = NULL;
    child->timer_slack = parent->timer_slack;
    __builtin_memcpy(child->name, parent->name, sizeof child->name);
    child->waits_briefly = false;
    child->cancel = WF_NEVER_CANCELLED;
    child->creating = child->robust_list_is_real = child->unboosted.saved = false;
    return child;
}

static long start_thread(struct wf_thread *parent, const struct wf_clone *clone) {
    struct wf_stack *stack = wf_stack_find((void *)clone->tls);
    /* The program may have supplied part of another thread's stack as this one's. */
    if (stack && stack != parent->new_stack && stack->written != (char *)clone->tls) stack = NULL;
    parent->new_stack = NULL;
    if (stack && !wf_stack_activate(stack, (char *)clone->tls)) return -ENOMEM;
    struct wf_thread *child = wf_thread_new(parent);
    if (!child) return -EAGAIN;
    wf_frame_child_regs(&parent->g.frame, clone->stack, &child->g.frame.regs);
    child->g.context.tls = clone->tls;
    *wf_current_frame_in(clone->tls) = &child->g.frame;
    child->clear_tid = clone->child_tid;
    child->stack = stack;
    /* glibc told the kernel of the main thread's word before weft woke; it lies at the same offset.
     */
    if (wf_unlikely(!parent->clear_tid) && parent == wf_main_thread())
        parent->clear_tid =
            (uint32_t *)(wf_tls_base() + ((uintptr_t)clone->child_tid - clone->tls));

    if (wf_unlikely(!wf_process.tid_offset))
        wf_process.tid_offset = (uintptr_t)clone->parent_tid - clone->tls;

    int tid = child->g.tid;
    wf_user_store32(clone->parent_tid, (uint32_t)tid);
    wf_ready_new(parent->g.m, &child->g);
    if (wf_unlikely(wf_process.shaken)) wf_shake(&parent->g);
    return tid;
}

long wf_call_clone(struct wf_thread *thread, struct wf_call *call) {
    struct wf_clone clone;
    long error = read_arguments(call, &clone);
    if (error) return error;
    return is_glibc_thread(&clone) ? start_thread(thread, &clone)
                                   : wf_clone_task(thread, call, &clone);
}

/* A G may make another in a place that the scan has passed, and end before the scan reaches its
 * own. It counts the new G in between. */
static bool is_any_g_left(void) {
    for (;;) {
        long made = wf_counter("gs");
        uint32_t index = 0;
        wf_fence();
        if (wf_g_next(&index)) return true;
        if (wf_counter("gs") == made) return false;
    }
}

void wf_end_process_if_last(struct wf_thread *thread, int status) {
    if (thread == wf_main_thread()) wf_store_fenced(&main_has_ended, true);
    if (wf_likely(!wf_load(&main_has_ended)) || is_any_g_left()) return;
    if (status == WF_KILLED_BY_FILTER) wf_die_of(SIGSYS);
    wf_sys(exit_group, status);
}

void wf_thread_exit(struct wf_thread *thread, int status) {
    thread->g.frame.vectors = WF_VECTORS_DEAD;
    if (wf_unlikely(status == WF_KILLED_BY_FILTER))
        thread->robust_list_is_real = false; /* the kernel has seen to that part */
    else if (wf_unlikely(wf_load(&thread->g.bound)))
        wf_rseq_end(thread);
    wf_robust_list_release(thread);
    wf_g_withdraw(&thread->g);
    wf_signals_end(thread);
    wf_end_process_if_last(thread, status);
    if (thread->clear_tid && wf_user_store32(thread->clear_tid, 0))
        wf_futex_wake(thread, (struct wf_futex){thread->clear_tid, false}, 1, WF_ANY_BITS);
    wf_g_exit_to(&thread->g, wf_g_end(&thread->g));
}

long wf_call_exit(struct wf_thread *thread, struct wf_call *call) {
    wf_thread_exit(thread, (uint8_t)call->arg[0]);
}

long wf_call_gettid(struct wf_thread *thread, struct wf_call *call) {
    (void)call;
    return thread->g.tid;
}

long wf_call_set_tid_address(struct wf_thread *thread, struct wf_call *call) {
    thread->clear_tid = (uint32_t *)call->arg[0];
    return thread->g.tid;
}

long wf_call_sched_yield(struct wf_thread *thread, struct wf_call *call) {
    (void)call;
    wf_yield(&thread->g);
    return 0;
}
