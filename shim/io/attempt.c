#include "shim/io/attempt.h"

#include "runtime/park/pollee.h"
#include "shim/io/options.h"

#include <poll.h>

/* The poller hears nothing when either end of a full Unix stream shuts that direction down, so its
 * writer looks for itself, at intervals that double. */
#define FIRST_LOOK_NS (16 * WF_MS)
#define LONGEST_LOOK_NS (256 * WF_MS)

struct waiting {
    uint32_t seen; /* the count of events before the latest try */
    uint64_t held; /* likewise the thread's signals */
    bool knows_mode;
    int64_t look_after;
};

long wf_attempt_forward(struct wf_attempt *attempt, int fd) {
    struct wf_call call = wf_attempt_call(attempt, fd);
    return wf_forward(attempt->thread, &call);
}

static void unpin(struct wf_attempt *attempt) {
    if (attempt->pinned) wf_file_unpin(attempt->file);
    attempt->pinned = false;
}

long wf_attempt_block(struct wf_attempt *attempt, wf_attempt_step *step) {
    int fd = wf_file_block(attempt->file);
    unpin(attempt);
    long result = step(attempt, fd);
    wf_file_unblock(attempt->file);
    return result;
}

static bool sends_on(const struct wf_attempt *attempt, enum wf_kind kind) {
    return attempt->kind == kind && attempt->direction == WF_OUTPUT;
}

/* The kernel reads O_NONBLOCK and the timeout once, except that after some progress a Unix stream
 * starts its timeout again and a pipe looks at its flag again. Returns 0 if the call may wait. */
static long set_deadline(struct wf_attempt *attempt, struct waiting *waiting) {
    bool renews = attempt->progressed &&
                  (sends_on(attempt, WF_FD_UNIX_STREAM) || sends_on(attempt, WF_FD_PIPE));
    if (attempt->has_deadline || (waiting->knows_mode && !renews)) return 0;
    int64_t timeout =
        wf_file_timeout(attempt->file, attempt->descriptor, attempt->kind, attempt->direction);
    if (timeout == -EAGAIN && waiting->knows_mode && attempt->kind != WF_FD_PIPE)
        timeout = WF_NEVER;
    if (timeout < 0) return timeout;
    attempt->deadline = wf_deadline_after(timeout);
    waiting->knows_mode = true;
    waiting->look_after = FIRST_LOOK_NS;
    return 0;
}

static enum wf_wake park(struct wf_attempt *attempt, struct waiting *waiting) {
    struct wf_thread *thread = attempt->thread;
    struct wf_deadline until = attempt->deadline;
    if (sends_on(attempt, WF_FD_UNIX_STREAM)) {
        until.at = wf_min(until.at, wf_deadline_after(waiting->look_after).at);
        waiting->look_after = wf_min(2 * waiting->look_after, LONGEST_LOOK_NS);
    }
    enum wf_wake wake = WF_WOKEN;
    if (!attempt->sees_signals || wf_polling_begin(thread, waiting->held))
        wake = wf_pollee_wait(&thread->g, &attempt->file->pollee, attempt->direction, waiting->seen,
                              until);
    if (attempt->sees_signals) wf_polling_end(thread);
    attempt->waited = true;
    if (wake == WF_TIMED_OUT) return until.at == attempt->deadline.at ? wake : WF_WOKEN;
    return wake == WF_INTERRUPTED && wf_signal_take(thread) ? wake : WF_WOKEN;
}

/* After a shutdown a datagram socket goes on saying EAGAIN, but the blocking call returns at once.
 * The poller's hint may be for an earlier file, so it is checked. */
static WF_NOINLINE long receive_after_shutdown(struct wf_attempt *attempt) {
    struct pollfd entry = {wf_file_pin(attempt->file), POLLRDHUP, 0};
    struct wf_call call = wf_attempt_call(attempt, entry.fd);
    long result = wf_sys(poll, &entry, 1, 0);
    if (result != -ENOSYS) result = entry.revents & POLLRDHUP ? wf_syscall(&call) : -EAGAIN;
    wf_file_unpin(attempt->file);
    return result == -EAGAIN && entry.revents & POLLRDHUP ? 0 : result;
}

static inline long try_pinned(struct wf_attempt *attempt, struct waiting *waiting) {
    waiting->seen = wf_pollee_events(&attempt->file->pollee, attempt->direction);
    waiting->held = wf_signals_held(attempt->thread);
    attempt->progressed = false;
    attempt->pinned = true;
    long result = attempt->try_once(attempt, wf_file_pin(attempt->file));
    unpin(attempt);
    return result;
}

/* As in the kernel, a call that can go on after all is neither interrupted nor timed out. */
static long try_until_done(struct wf_attempt *attempt, struct waiting *waiting, bool tried) {
    struct wf_file *file = attempt->file;
    long result = tried ? -EAGAIN : try_pinned(attempt, waiting);
    while (result == -EAGAIN) {
        if ((result = set_deadline(attempt, waiting))) return result;
        if (attempt->kind == WF_FD_DATAGRAM && wf_load(&file->pollee.hung_up) &&
            (result = receive_after_shutdown(attempt)) != -EAGAIN)
            return result;
        if (!wf_file_register(file, attempt->direction)) return -EOPNOTSUPP;
        enum wf_wake wake = park(attempt, waiting);
        result = wf_is_filtered(attempt->thread) ? -ENOSYS : try_pinned(attempt, waiting);
        if (wake == WF_WOKEN || (result != -EAGAIN && !wf_is_refusal(result))) continue;
        if (wake == WF_INTERRUPTED)
            return attempt->has_deadline || attempt->deadline.at != WF_NEVER ? -EINTR
                                                                             : -WF_ERESTARTSYS;
        if (!attempt->progressed || !sends_on(attempt, WF_FD_UNIX_STREAM)) return -EAGAIN;
    }
    return result;
}

static WF_NOINLINE long join_and_wait(struct wf_attempt *attempt, uint32_t generation,
                                      const struct wf_file *sampled, uint32_t seen, uint64_t held) {
    struct wf_thread *thread = attempt->thread;
    struct wf_descriptor *descriptor = attempt->descriptor;
    int fd = (int)attempt->call->arg[0];
    struct wf_file *file = wf_file_join(thread->g.m, descriptor, fd, generation, attempt->kind);
    if (!file) {
        bool lost = attempt->begun && wf_load(&descriptor->generation) != generation;
        return lost ? -EBADF : attempt->in_kernel(attempt, fd);
    }
    attempt->file = file;
    long result = try_until_done(attempt, &(struct waiting){.seen = seen, .held = held},
                                 file == sampled && !attempt->begun);
    if (wf_file_has_others(file, 1)) wf_pollee_pass(thread->g.m, &file->pollee, attempt->direction);
    if (wf_is_refusal(result)) result = wf_attempt_block(attempt, attempt->in_kernel);
    wf_file_leave(&thread->g, file);
    attempt->file = NULL;
    if (attempt->waited) wf_signals_catch_up(thread);
    return result;
}

long wf_attempt_run(struct wf_attempt *attempt) {
    struct wf_descriptor *descriptor = attempt->descriptor;
    int fd = (int)attempt->call->arg[0];
    uint32_t generation = wf_load_acquire(&descriptor->generation);
    if (wf_unlikely(wf_load(&descriptor->kind) != attempt->kind))
        return attempt->in_kernel(attempt, fd);
    struct wf_file *sampled = attempt->joins_first ? NULL : wf_load_acquire(&descriptor->file);
    uint32_t seen = sampled ? wf_pollee_events(&sampled->pollee, attempt->direction) : 0;
    uint64_t held = wf_signals_held(attempt->thread);
    long result = attempt->joins_first ? -EAGAIN : attempt->try_once(attempt, fd);
    if (result == -EAGAIN) return join_and_wait(attempt, generation, sampled, seen, held);
    return wf_is_refusal(result) ? attempt->in_kernel(attempt, fd) : result;
}
