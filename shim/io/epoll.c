/* The program's epoll sets.
 *
 * A G parks on a set by nesting it in the poller's, and the kernel treats a nested set differently:
 *
 *   - Whoever polls it polls its members, which may use up an event or give another task's answer.
 *   - No task sleeps on it, so an exclusive wake-up goes on to every other set.
 *   - It counts towards the limits on depth, and on the paths from one file through nested sets.
 *
 * So a set has the kind WF_FD_SET only while weft has seen all that was added to it, and all of it
 * was harmless. It loses that kind before anything else is added, or when it gets another number
 * through which that could happen unseen. Its waiters then block in the kernel. */
#include "shim/io/calls.h"
#include "shim/io/event_loop.h"
#include "shim/io/timed_call.h"

#include <sys/epoll.h>

struct epoll_wait {
    struct wf_attempt attempt;
    struct wf_timeout timeout;
    bool may_block_briefly;
};

static bool is_harmless(struct wf_thread *thread, const struct wf_call *call) {
    int fd = (int)call->arg[2];
    uint32_t events;
    return wf_user_load32((void *)call->arg[3], &events) && !(events & EPOLLEXCLUSIVE) &&
           wf_kind_allows(wf_kind_of(thread, wf_descriptor(fd), fd), WF_USE_MEMBER);
}

static bool may_be_over_limit(long result) {
    return result == -EINVAL || result == -ELOOP;
}

long wf_call_epoll_ctl(struct wf_thread *thread, struct wf_call *call) {
    if ((int)call->arg[1] != EPOLL_CTL_ADD) return wf_forward(thread, call);
    int fd = (int)call->arg[2];
    if (wf_is_hidden(thread, (int)call->arg[0]) || wf_is_hidden(thread, fd)) return -EBADF;
    struct wf_descriptor *set = wf_descriptor_for(thread, (int)call->arg[0]);
    if (!set) {
        wf_table_shared(thread);
        return wf_forward(thread, call);
    }
    if (wf_known_kind(thread, fd) == WF_FD_SET) wf_set_unnest(thread, wf_descriptor(fd));
    if (wf_load(&set->kind) == WF_FD_SET && !is_harmless(thread, call)) wf_set_unnest(thread, set);
    /* The kernel counts paths only when it adds to a set that is nested, or adds a set. */
    long result = wf_forward(thread, call);
    if (may_be_over_limit(result) && wf_set_unnest(thread, set)) result = wf_forward(thread, call);
    if (may_be_over_limit(result) && wf_sets_unnest_all(thread)) result = wf_forward(thread, call);
    return result;
}

static struct epoll_wait *wait_of(struct wf_attempt *attempt) {
    return wf_container(attempt, struct epoll_wait, attempt);
}

static long block_briefly(struct wf_attempt *attempt, int fd) {
    return wf_timed_block(attempt->thread, wf_attempt_call(attempt, fd), &wait_of(attempt)->timeout,
                          WF_BRIEF_WAIT_NS);
}

static long try_wait(struct wf_attempt *attempt, int fd) {
    struct epoll_wait *wait = wait_of(attempt);
    bool briefly = wait->may_block_briefly && wf_file_mute(attempt->file, 1);
    wait->may_block_briefly = false;
    if (briefly && !wf_outlasts_brief_wait(attempt->deadline)) return -EOPNOTSUPP;
    long result = briefly
                      ? wf_attempt_block(attempt, block_briefly)
                      : wf_timed_try(attempt->thread, wf_attempt_call(attempt, fd), &wait->timeout);
    return result ? result : -EAGAIN;
}

static long wait_in_kernel(struct wf_attempt *attempt, int fd) {
    return wf_timed_forward(attempt->thread, wf_attempt_call(attempt, fd),
                            &wait_of(attempt)->timeout);
}

long wf_call_epoll_wait(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    struct epoll_wait wait;
    wait.timeout.index = 3;
    wait.timeout.form = call->nr == SYS_epoll_pwait2 ? WF_IN_TIMESPEC : WF_IN_MILLISECONDS;
    long result = wf_timeout_read(&wait.timeout, call);
    if (!result && call->nr != SYS_epoll_wait)
        result = wf_borrow_mask(thread, &call->arg[4], call->arg[5]);
    if (result) return result;
    if (!wait.timeout.deadline.at || !wf_may_park(thread) ||
        wf_known_kind(thread, fd) != WF_FD_SET) {
        result = wf_is_hidden(thread, fd) ? -EBADF : wf_timed_forward(thread, *call, &wait.timeout);
        return wf_with_mask_restored(thread, result);
    }
    wait.may_block_briefly = wf_is_event_loop(thread);
    wait.attempt = (struct wf_attempt){thread,
                                       call,
                                       wf_descriptor(fd),
                                       try_wait,
                                       wait_in_kernel,
                                       WF_FD_SET,
                                       WF_INPUT,
                                       .has_deadline = true,
                                       .joins_first = wait.may_block_briefly,
                                       .deadline = wait.timeout.deadline};
    int64_t began = wf_stamp();
    result = wf_attempt_run(&wait.attempt);
    wf_note_wait(thread, began, result);
    return wf_with_mask_restored(thread, result == -EAGAIN ? 0 : result);
}
