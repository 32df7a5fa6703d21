/* The calls that change mappings: glibc's for a thread's stack go to the pool, and all others keep
 * the pool and the list of shared ranges right. */
#include "runtime/core/cputime.h"
#include "runtime/mem/pages.h"
#include "runtime/mem/stack.h"
#include "shim/core/shared_memory.h"
#include "shim/memory/calls.h"
#include "shim/signal/signal.h"
#include "shim/thread/calls.h"

#include <sys/resource.h>
#include <sys/shm.h>

static uintptr_t end_of(long start, long size) {
    return (uintptr_t)start + wf_round_up((uintptr_t)size, WF_PAGE);
}

/* A shared mapping that weft cannot record would lose wake-ups, so it is refused. */
static long mapped_shared(long start, long size) {
    if (wf_shared_add((uintptr_t)start, end_of(start, size))) return start;
    wf_sys(munmap, start, size);
    return -ENOMEM;
}

long wf_call_change_mapping(struct wf_thread *thread, struct wf_call *call) {
    wf_stacks_expose((uintptr_t)call->arg[0], (size_t)call->arg[1], false);
    return wf_forward(thread, call);
}

long wf_call_mmap(struct wf_thread *thread, struct wf_call *call) {
    const long *arg = call->arg;
    int flags = (int)arg[3];
    if (thread->creating && !arg[0] && flags == (MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK) &&
        !((int)arg[2] & ~WF_READ_WRITE) &&
        (thread->new_stack = wf_stack_get(thread->g.m->shard, (size_t)arg[1])))
        return (long)thread->new_stack->base;

    if (flags & MAP_DENYWRITE) wf_add(&wf_process.loads, 1);
    if (flags & MAP_FIXED) wf_stacks_expose((uintptr_t)arg[0], (size_t)arg[1], false);
    long result = wf_forward(thread, call);
    if (wf_failed(result)) return result;
    if (flags & MAP_DENYWRITE && arg[2] & PROT_EXEC)
        wf_process.code_mapped((uintptr_t)(result - arg[5]));
    if (flags & MAP_SHARED) return mapped_shared(result, arg[1]);
    if (flags & MAP_FIXED) wf_shared_remove((uintptr_t)result, end_of(result, arg[1]));
    return result;
}

long wf_call_mprotect(struct wf_thread *thread, struct wf_call *call) {
    struct wf_stack *stack = thread->new_stack;
    char *start = (char *)call->arg[0];
    if (stack && start >= stack->base && start + call->arg[1] == stack->base + stack->size) {
        stack->wanted_guard = (size_t)(start - stack->base);
        if ((int)call->arg[2] == WF_READ_WRITE) return 0;
    }
    return wf_call_change_mapping(thread, call);
}

/* glibc blocks every signal, its own for cancellation too, before an ending thread trims its stack.
 */
static bool is_ending(const struct wf_thread *thread) {
    return thread->signals.mask & WF_SIGNAL_BIT(WF_SIGCANCEL);
}

long wf_call_madvise(struct wf_thread *thread, struct wf_call *call) {
    char *start = (char *)call->arg[0];
    int advice = (int)call->arg[2];
    if (advice == MADV_DONTNEED && thread->stack && start == thread->stack->base &&
        is_ending(thread)) {
        wf_stack_trim(thread->stack, start + call->arg[1], wf_life_was_brief(&thread->g));
        return 0;
    }
    if (advice == MADV_GUARD_INSTALL && thread->new_stack && start == thread->new_stack->base)
        return wf_stack_mark_guard(thread->new_stack, (size_t)call->arg[1]) ? 0 : -EINVAL;
    if (advice == MADV_DONTNEED || advice == MADV_FREE) return wf_forward(thread, call);
    return wf_call_change_mapping(thread, call);
}

/* Before the call, since afterwards the addresses may already be another thread's. */
static void unmapping(long start, long size) {
    if (start % WF_PAGE || size <= 0) return;
    wf_stacks_expose((uintptr_t)start, (size_t)size, true);
    wf_shared_remove((uintptr_t)start, end_of(start, size));
}

long wf_call_munmap(struct wf_thread *thread, struct wf_call *call) {
    struct wf_stack *stack = wf_stack_find((void *)call->arg[0]);
    if (stack && stack->base == (char *)call->arg[0] && stack->size == (size_t)call->arg[1]) {
        if (stack == thread->new_stack) thread->new_stack = NULL;
        wf_stack_put(thread->g.m->shard, stack);
        return 0;
    }
    unmapping(call->arg[0], call->arg[1]);
    return wf_forward(thread, call);
}

long wf_call_mremap(struct wf_thread *thread, struct wf_call *call) {
    const long *arg = call->arg;
    bool shared = wf_is_shared((void *)arg[0]);
    if (!(arg[3] & MREMAP_DONTUNMAP)) unmapping(arg[0], arg[1]);
    long result = wf_forward(thread, call);
    if (wf_failed(result)) {
        if (shared && arg[1] > 0) wf_shared_add((uintptr_t)arg[0], end_of(arg[0], arg[1]));
    } else if (shared) {
        wf_shared_add((uintptr_t)result, end_of(result, arg[2]));
    } else {
        wf_shared_remove((uintptr_t)result, end_of(result, arg[2]));
    }
    return result;
}

long wf_call_shmat(struct wf_thread *thread, struct wf_call *call) {
    struct shmid_ds segment = {0};
    long result = wf_forward(thread, call);
    if (wf_failed(result) || wf_sys(shmctl, call->arg[0], IPC_STAT, &segment)) return result;
    return mapped_shared(result, (long)segment.shm_segsz);
}

long wf_call_shmdt(struct wf_thread *thread, struct wf_call *call) {
    uintptr_t start = (uintptr_t)call->arg[0], end = wf_shared_end(start);
    wf_shared_remove(start, end);
    long result = wf_forward(thread, call);
    if (result && end) wf_shared_add(start, end);
    return result;
}

long wf_call_set_limit(struct wf_thread *thread, struct wf_call *call) {
    bool names_process = call->nr == SYS_prlimit64;
    int resource = (int)call->arg[names_process];
    uint64_t limit;
    if ((resource == RLIMIT_AS || resource == RLIMIT_DATA) && call->arg[1 + names_process] &&
        wf_user_load64((void *)call->arg[1 + names_process], &limit) && limit != RLIM_INFINITY)
        wf_stacks_stop_pooling();
    return names_process ? wf_call_names_process(thread, call) : wf_forward(thread, call);
}
