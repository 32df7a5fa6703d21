/* close, dup2, dup3 and close_range.
 *
 * A closer takes the notes and the wf_file from the descriptor under its lock, so a G either has
 * joined that file already or cannot any more. If any has, the closer gives the file a hidden
 * number, and then waits until no user can still pass the old one to the kernel. With no number to
 * be had, it first sends the users into the kernel, where their calls hold the file.
 *
 * A try is awaited to its end. Nothing tells when a call that blocks has looked its number up, so
 * it gets a time that is long against the few instructions in question. */
#include "shim/io/closing.h"

#include "runtime/fd/own_fd.h"
#include "runtime/park/bind.h"
#include "runtime/park/wait.h"
#include "runtime/policy/kernel.h"
#include "runtime/policy/next.h"
#include "shim/io/calls.h"
#include "shim/signal/signal.h"

#include <linux/close_range.h>
#include <sys/resource.h>
#include <sys/select.h>

#define TIME_TO_BLOCK_NS (100 * WF_MS)
#define SHORTEST_PAUSE_NS (8 * WF_US)
#define PAUSE_DOUBLINGS 7
#define MOST_PAUSES 1000

static WF_STATE bool copying; /* atomic: a G is choosing a hidden number */

struct closing {
    struct wf_descriptor *descriptor;
    uint32_t births, generation;
    bool was_hidden;
};

bool wf_pause_g(struct wf_g *g, unsigned *rounds) {
    struct wf_deadline end =
        wf_deadline_after(SHORTEST_PAUSE_NS << wf_min(*rounds, PAUSE_DOUBLINGS));
    uint32_t never = 0;
    /* A G that has a signal to take cannot park. */
    while (wf_wait_while(g, &never, 0, end) == WF_INTERRUPTED && wf_deadline_left(end)) wf_yield(g);
    return ++*rounds < MOST_PAUSES;
}

static void begin_copying(struct wf_g *g) {
    for (unsigned rounds = 0; wf_swap(&copying, true);) wf_pause_g(g, &rounds);
}

static void end_copying(void) {
    wf_store_release(&copying, false); /* pairs with the swap above */
}

/* A try that does not end is in the kernel, waiting for a page that the closer may have to supply.
 */
static void await_calls(struct wf_g *g, const struct wf_file *file) {
    for (unsigned rounds = 0; wf_load(&file->pins) && wf_pause_g(g, &rounds);) continue;
    for (unsigned rounds = 0; wf_load_acquire(&file->blocked) &&
                              wf_stamp() - wf_load(&file->blocked_at) < TIME_TO_BLOCK_NS;)
        wf_pause_g(g, &rounds);
}

/* The poller knows a file by its number too, and the old one must be free for its next owner. */
static bool move_to_hidden_number(struct wf_thread *thread, struct wf_file *file) {
    if (wf_is_filtered(thread)) return false;
    begin_copying(&thread->g);
    long copy = wf_own_duplicate(file->fd);
    struct wf_descriptor *descriptor = wf_descriptor_created(thread, copy, WF_FD_HIDDEN);
    end_copying();
    if (!descriptor) {
        if (copy >= 0) wf_sys(close, copy);
        return false;
    }
    wf_lock(&file->lock, WF_RANK_DESCRIPTOR);
    unsigned directions = wf_swap(&file->pollee.registered, 0);
    if (directions) wf_pollee_remove(file->fd);
    wf_store(&file->hidden, true);
    wf_store_fenced(&file->fd, (int)copy);
    long error = wf_pollee_register(&file->pollee, (int)copy, directions);
    wf_unlock(&file->lock, WF_RANK_DESCRIPTOR);
    if (error) wf_file_evict(thread, file);
    wf_store_release(&descriptor->file, file); /* from here on another closer may move it */
    return true;
}

static void leave_to_kernel(struct wf_thread *thread, struct wf_file *file) {
    wf_file_evict(thread, file);
    for (unsigned rounds = 0;
         wf_load(&file->users) - 1 > wf_load(&file->blocked) && wf_pause_g(&thread->g, &rounds);)
        continue;
    await_calls(&thread->g, file);
    wf_store(&file->hidden, false);
    wf_store_fenced(&file->fd, -1);
}

static void unregister(const struct wf_thread *thread, struct wf_file *file) {
    if (wf_load(&file->pollee.registered) && !wf_is_filtered(thread)) wf_pollee_remove(file->fd);
}

/* The caller is a user. Closing a file's last number takes it out of the poller by itself. */
static void release_number(struct wf_thread *thread, struct wf_file *file, bool is_last) {
    if (wf_load(&file->users) == 1) {
        wf_store(&file->hidden, false);
        if (!is_last) unregister(thread, file);
        return;
    }
    if (!move_to_hidden_number(thread, file)) leave_to_kernel(thread, file);
    await_calls(&thread->g, file);
}

static void count_closer_locked(struct closing *closing) {
    wf_store(&closing->descriptor->closers, closing->descriptor->closers + 1);
    closing->births = closing->descriptor->births;
    closing->generation = closing->descriptor->generation;
}

/* A hidden number whose last user has left is about to be closed by that user. */
static void lock_at_rest(struct wf_g *g, struct wf_descriptor *descriptor) {
    for (unsigned rounds = 0;; wf_pause_g(g, &rounds)) {
        wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
        struct wf_file *file = wf_load_acquire(&descriptor->file);
        if (!wf_load_acquire(&descriptor->moving) &&
            (descriptor->kind != WF_FD_HIDDEN || (file && wf_file_hold_locked(file))))
            return;
        wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    }
}

/* `original` is the descriptor of which the number is now a copy, if any. Of two calls that have
 * overlapped, nobody knows which came last. */
static void end_closing(const struct closing *closing, const struct wf_descriptor *original) {
    struct wf_descriptor *descriptor = closing->descriptor;
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (descriptor->births == closing->births) {
        wf_store(&descriptor->closers, descriptor->closers - 1);
        bool alone = descriptor->generation == closing->generation;
        wf_descriptor_clear_locked(descriptor);
        if (original && alone) wf_descriptor_inherit_locked(descriptor, original);
    }
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
}

static long move_own(struct wf_g *g, enum wf_own which) {
    begin_copying(g);
    long error = wf_own_move(which, wf_netpoll_break);
    end_copying();
    return error;
}

/* Returns 0 if nobody needs the number any more, and end_closing must follow. `surely` says that
 * the call which follows cannot fail. */
static long begin_closing(struct wf_thread *thread, struct closing *closing, int fd, bool surely) {
    struct wf_descriptor *descriptor = closing->descriptor;
    lock_at_rest(&thread->g, descriptor);
    enum wf_own own = wf_own_which(fd);
    bool is_last = surely && wf_is_private(descriptor);
    closing->was_hidden = descriptor->kind == WF_FD_HIDDEN || own != WF_OWN_COUNT;
    struct wf_file *file = wf_descriptor_clear_locked(descriptor);
    bool moves = file || own != WF_OWN_COUNT;
    wf_store(&descriptor->moving, moves);
    count_closer_locked(closing);
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (!moves) return 0;
    long error = 0;
    if (file)
        release_number(thread, file, is_last);
    else
        error = move_own(&thread->g, own);
    wf_store_release(&descriptor->moving, false); /* pairs with the load in lock_at_rest */
    if (file) wf_file_leave(&thread->g, file);
    if (error) end_closing(closing, NULL);
    return error;
}

/* It may linger, and no signal may keep it from being made. */
static void close_for_program(struct wf_thread *thread, int fd) {
    wf_kernel_enter(&thread->g);
    wf_syscall_interruptible(&(struct wf_call){SYS_close, {fd}}, &(uint32_t){0});
    wf_kernel_leave(&thread->g);
}

/* The number stops being hidden before it is free, or its next owner would be refused. */
void wf_hidden_close(struct wf_thread *thread, struct wf_file *file) {
    struct closing closing = {.descriptor = wf_descriptor_find(file->fd)};
    wf_lock(&closing.descriptor->lock, WF_RANK_DESCRIPTOR);
    wf_descriptor_clear_locked(closing.descriptor);
    wf_store(&closing.descriptor->moving, true);
    count_closer_locked(&closing);
    wf_unlock(&closing.descriptor->lock, WF_RANK_DESCRIPTOR);
    unregister(thread, file);
    close_for_program(thread, file->fd);
    wf_store_release(&closing.descriptor->moving, false);
    end_closing(&closing, NULL);
}

static bool is_below_limit(const struct wf_thread *thread, int fd) {
    struct rlimit limit = {RLIM_INFINITY, 0};
    if (!wf_is_filtered(thread)) wf_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    return (rlim_t)fd < limit.rlim_cur;
}

void wf_hidden_vacate(struct wf_thread *thread, int fd) {
    struct closing closing = {.descriptor = wf_descriptor_for(thread, fd)};
    if (!closing.descriptor || !is_below_limit(thread, fd) ||
        begin_closing(thread, &closing, fd, false))
        return;
    if (closing.was_hidden) close_for_program(thread, fd);
    end_closing(&closing, NULL);
}

static int next_hidden(const struct wf_thread *thread, unsigned from, unsigned last, bool shared) {
    unsigned own = (unsigned)wf_own_next(from);
    if (shared)
        WF_EACH_KNOWN(fd, from, own < last ? own : last) if (wf_is_hidden(thread, fd)) return fd;
    return own <= last ? (int)own : -1;
}

/* Until wf_table_settle, no number in the range gets notes again. */
static void unsettle(struct wf_thread *thread, unsigned from, unsigned last) {
    wf_table_unsettle();
    WF_EACH_KNOWN(fd, from, last) {
        struct closing closing = {.descriptor = wf_descriptor_find(fd)};
        if (!wf_is_hidden(thread, fd) && !begin_closing(thread, &closing, fd, true))
            end_closing(&closing, NULL);
    }
}

static long close_around_hidden(struct wf_thread *thread, struct wf_call call, bool shared) {
    for (unsigned from = (unsigned)call.arg[0], last = (unsigned)call.arg[1];;) {
        int hidden = next_hidden(thread, from, last, shared);
        call.arg[0] = from, call.arg[1] = hidden < 0 ? last : (unsigned)hidden - 1;
        long error = hidden == (int)from ? 0 : wf_forward(thread, &call);
        if (error || hidden < 0 || (unsigned)hidden == last) return error;
        from = (unsigned)hidden + 1;
    }
}

long wf_call_close_range(struct wf_thread *thread, struct wf_call *call) {
    unsigned from = (unsigned)call->arg[0], last = (unsigned)call->arg[1],
             flags = (unsigned)call->arg[2];
    if (flags & CLOSE_RANGE_UNSHARE && from <= last) { /* first that alone, on an empty range */
        if (!wf_bind(&thread->g, &thread->g, WF_BOUND_NAMESPACE)) return -ENOMEM;
        long error = wf_forward(thread, &(struct wf_call){call->nr, {~0U, ~0U, flags}});
        if (error) return error;
        thread->g.m->own.table = true;
    }
    if (flags & ~CLOSE_RANGE_UNSHARE || from > last || from > INT32_MAX)
        return wf_forward(thread, call);
    if (!wf_shares_table(thread)) return close_around_hidden(thread, *call, false);
    unsettle(thread, from, last);
    long result = close_around_hidden(thread, *call, true);
    wf_table_settle();
    return result;
}

long wf_call_close(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    if (wf_is_hidden(thread, fd)) return -EBADF;
    if (fd < 0 || !wf_shares_table(thread)) return wf_forward(thread, call);
    /* A loop that closes every possible number must not map notes for them all. */
    struct closing closing = {.descriptor =
                                  fd < FD_SETSIZE ? wf_descriptor(fd) : wf_descriptor_find(fd)};
    if (!closing.descriptor)
        unsettle(thread, (unsigned)fd, (unsigned)fd);
    else if (begin_closing(thread, &closing, fd, true))
        return -EBADF;
    long result = wf_forward(thread, call);
    if (closing.descriptor)
        end_closing(&closing, NULL);
    else
        wf_table_settle();
    return result;
}

long wf_call_dup2(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0], target = (int)call->arg[1];
    if (wf_is_hidden(thread, fd)) return -EBADF;
    if (fd == target) return wf_forward(thread, call);
    if (wf_is_hidden(thread, target) && !is_below_limit(thread, target)) return -EBADF;
    /* An M with a table of its own still needs weft's numbers to mean the same as in the others. */
    if (!wf_shares_table(thread))
        return wf_is_hidden(thread, target) ? -EBUSY : wf_forward(thread, call);
    struct closing closing = {.descriptor = wf_descriptor(target)};
    struct wf_descriptor *original = wf_descriptor(fd);
    if (!closing.descriptor || !original) return wf_forward(thread, call);
    if (begin_closing(thread, &closing, target, false)) return -EMFILE;
    wf_descriptor_shared(thread, original);
    /* If `fd` was free, the target's old file may have just moved there. */
    long result = wf_is_hidden(thread, fd) ? -EBADF : wf_forward(thread, call);
    if (result < 0 && closing.was_hidden) close_for_program(thread, target);
    end_closing(&closing, result < 0 ? NULL : original);
    return result;
}
