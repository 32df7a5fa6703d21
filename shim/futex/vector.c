/* futex_waitv, and the calls that do one futex operation each. */
#include "runtime/park/wait.h"
#include "shim/futex/calls.h"
#include "shim/futex/futex.h"
#include "shim/signal/signal.h"

#define SIZE_OF(flags) ((flags) & ~FUTEX_PRIVATE_FLAG)
#define MIXED_WAIT_NS WF_MS

static long read_deadline(long given, long clock, struct wf_deadline *deadline) {
    if (given && (int)clock != CLOCK_MONOTONIC && (int)clock != CLOCK_REALTIME) return -EINVAL;
    deadline->realtime = given && (int)clock == CLOCK_REALTIME;
    return wf_read_time((void *)given, &deadline->at);
}

static long read_entry(const struct futex_waitv *given, struct wf_futex *futex, uint32_t *value) {
    struct futex_waitv entry;
    if (!wf_user_copy(&entry, given, sizeof entry)) return -EFAULT;
    *futex = (struct wf_futex){(uint32_t *)entry.uaddr, entry.flags & FUTEX_PRIVATE_FLAG};
    *value = (uint32_t)entry.val;
    bool valid = SIZE_OF(entry.flags) == FUTEX_32 && !entry.__reserved && !(entry.val >> 32);
    return valid && entry.uaddr % sizeof(uint32_t) == 0 ? 0 : -EINVAL;
}

long wf_call_futex2(struct wf_thread *thread, struct wf_call *call) {
    const long *arg = call->arg;
    long error;
    if (call->nr == SYS_futex_requeue) {
        const struct futex_waitv *pair = (void *)arg[0];
        struct wf_futex from, to;
        uint32_t expected, unused;
        if ((int)arg[1] || !pair) return -EINVAL;
        if ((error = read_entry(pair, &from, &expected)) ||
            (error = read_entry(pair + 1, &to, &unused)))
            return error;
        return wf_futex_requeue(thread, from, to, (int)arg[2], (int)arg[3], &expected);
    }
    bool waking = call->nr == SYS_futex_wake;
    uint64_t bits = (uint64_t)arg[waking ? 1 : 2];
    struct wf_futex futex = {(uint32_t *)arg[0], arg[3] & FUTEX_PRIVATE_FLAG};
    if (SIZE_OF((int)arg[3]) != FUTEX_32 || !bits || bits >> 32 || arg[0] % 4) return -EINVAL;
    if (waking) return (int)arg[2] ? wf_futex_wake(thread, futex, (int)arg[2], (uint32_t)bits) : 0;
    struct wf_deadline deadline;
    if ((error = read_deadline(arg[4], arg[5], &deadline))) return error;
    return wf_futex_wait(thread, futex, (uint32_t)arg[1], (uint32_t)bits, deadline);
}

/* Queues on each futex in turn. Returns 0 or -errno. */
static long queue_on_all(struct wf_thread *thread, const struct futex_waitv *given, unsigned count,
                         struct wf_waiter *waiters, unsigned *queued) {
    for (; *queued < count; ++*queued) {
        struct wf_futex futex;
        uint32_t expected;
        long error = read_entry(&given[*queued], &futex, &expected);
        if (error) return error;
        struct wf_waiter *waiter = &waiters[*queued];
        if ((error = wf_futex_begin_wait(thread, waiter, futex, expected))) return error;
        waiter->among_many = true;
        wf_wait_enqueue(waiter);
        wf_bucket_unlock(waiter->bucket);
    }
    return 0;
}

/* Nothing can wait in the table and in the kernel at once, so a set that needs both is looked at
 * again every millisecond. */
long wf_call_futex_waitv(struct wf_thread *thread, struct wf_call *call) {
    const struct futex_waitv *given = (void *)call->arg[0];
    unsigned count = (unsigned)call->arg[1], in_kernel = 0;
    struct wf_deadline deadline;
    if ((int)call->arg[2] || !count || count > FUTEX_WAITV_MAX || !given) return -EINVAL;
    long result = read_deadline(call->arg[3], call->arg[4], &deadline);
    struct wf_futex futex;
    uint32_t expected;
    for (unsigned i = 0; i < count && !result; i++)
        if (!(result = read_entry(&given[i], &futex, &expected)))
            in_kernel += wf_futex_in_kernel(futex);
    if (result) return result;
    if (in_kernel == count) return wf_forward_slow(thread, call);

    struct wf_waiter waiters[FUTEX_WAITV_MAX];
    for (bool first = true;; first = false) {
        unsigned queued = 0;
        result = queue_on_all(thread, given, count, waiters, &queued);
        long woken = result == -EAGAIN && !first ? (long)queued : -1; /* it changed meanwhile */
        if (!result) {
            bool polls = in_kernel && wf_deadline_left(deadline) > MIXED_WAIT_NS;
            enum wf_wake wake =
                wf_sleep(&thread->g, polls ? wf_deadline_after(MIXED_WAIT_NS) : deadline);
            if (wake == WF_TIMED_OUT && !polls) result = -ETIMEDOUT;
            if (wake == WF_INTERRUPTED && wf_signal_take(thread)) result = -WF_ERESTARTSYS;
        }
        for (unsigned i = 0; i < queued; i++)
            if (!wf_wait_withdraw(&waiters[i])) woken = i;
        if (woken >= 0 || result) return woken >= 0 ? woken : result;
    }
}
