/* A thread's list of the robust futexes that it holds. */
#include "shim/core/shared_memory.h"
#include "shim/futex/calls.h"
#include "shim/futex/futex.h"
#include "shim/signal/signal.h"

#define ENTRY_IS_PI 1UL

long wf_call_set_robust_list(struct wf_thread *thread, struct wf_call *call) {
    if (call->arg[1] != sizeof(struct robust_list_head)) return -EINVAL;
    thread->robust_list = (void *)call->arg[0];
    return wf_unlikely(thread->robust_list_is_real) ? wf_forward(thread, call) : 0;
}

long wf_call_get_robust_list(struct wf_thread *thread, struct wf_call *call) {
    const struct wf_thread *target = wf_thread_by_tid(thread, (int)call->arg[0]);
    if (!target) return wf_forward(thread, call);
    bool stored = wf_user_store64((void *)call->arg[2], sizeof(struct robust_list_head)) &&
                  wf_user_store64((void *)call->arg[1], (uint64_t)target->robust_list);
    return stored ? 0 : -EFAULT;
}

static void owner_died(struct wf_thread *thread, uint64_t entry, long offset, bool was_pending) {
    struct wf_futex futex = {(uint32_t *)((entry & ~ENTRY_IS_PI) + offset), false};
    bool is_pi = entry & ENTRY_IS_PI, shared = wf_is_shared(futex.word);
    uint32_t tid =
        (uint32_t)(shared && thread->robust_list_is_real ? thread->g.m->tid : thread->g.tid);
    if (is_pi && !shared) {
        wf_futex_unlock_pi(thread, futex.word, FUTEX_OWNER_DIED);
        return;
    }
    uint32_t value, seen;
    if (!wf_user_load32(futex.word, &seen)) return;
    do {
        value = seen;
        if ((value & FUTEX_TID_MASK) != tid) {
            /* It may have freed the word and ended before waking anyone. */
            if (was_pending && !is_pi && !value) wf_futex_wake(thread, futex, 1, WF_ANY_BITS);
            return;
        }
    } while (wf_user_cas32(futex.word, &seen, (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED) &&
             seen != value);
    /* The kernel wakes the waiters of a shared PI futex when the bound M ends. */
    if (!is_pi && value & FUTEX_WAITERS) wf_futex_wake(thread, futex, 1, WF_ANY_BITS);
}

void wf_robust_list_release(struct wf_thread *thread) {
    struct robust_list_head head;
    if (!thread->robust_list || !wf_user_copy(&head, thread->robust_list, sizeof head)) return;
    uint64_t pending = (uint64_t)head.list_op_pending, entry = (uint64_t)head.list.next, next;
    for (int left = ROBUST_LIST_LIMIT;
         left && (entry & ~ENTRY_IS_PI) != (uint64_t)thread->robust_list &&
         wf_user_load64((void *)(entry & ~ENTRY_IS_PI), &next);
         left--, entry = next)
        if (entry != pending) owner_died(thread, entry, head.futex_offset, false);
    if (pending) owner_died(thread, pending, head.futex_offset, true);
    if (wf_unlikely(thread->robust_list_is_real)) wf_sys(set_robust_list, NULL, sizeof head);
}
