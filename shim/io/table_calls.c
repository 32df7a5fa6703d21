/* The calls that make, copy, change and close descriptors. */
#include "runtime/poll/own_fd.h"
#include "shim/core/calls.h"
#include "shim/io/descriptor.h"
#include "shim/signal/signal.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define SOCKET_TYPE_MASK 0xf

static enum wf_kind socket_kind(long type) {
    return (type & SOCKET_TYPE_MASK) == SOCK_STREAM ? WF_FD_STREAM : WF_FD_MESSAGES;
}

/* After unshare(CLONE_FILES) a bound thread's numbers are no longer everyone's. */
static bool shares_table(const struct wf_thread *thread) {
    return wf_load(&thread->g.binding) < WF_BOUND_NAMESPACE;
}

long wf_call_new_descriptor(struct wf_thread *thread, struct wf_call *call) {
    long fd = wf_forward(thread, call);
    if (fd >= 0 && shares_table(thread))
        wf_descriptor_created((int)fd,
                              call->nr == SYS_socket ? socket_kind(call->arg[1]) : WF_FD_EVENTS);
    return fd;
}

long wf_call_new_pair(struct wf_thread *thread, struct wf_call *call) {
    bool sockets = call->nr == SYS_socketpair;
    long result = wf_forward(thread, call);
    int pair[2];
    if (!result && shares_table(thread) &&
        wf_user_copy(pair, (void *)call->arg[sockets ? 3 : 0], sizeof pair))
        for (int i = 0; i < 2; i++)
            wf_descriptor_created(pair[i], sockets ? socket_kind(call->arg[1]) : WF_FD_UNKNOWN);
    return result;
}

long wf_call_close(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    if (wf_is_hidden(fd)) return -EBADF;
    wf_descriptor_closing(fd);
    long result = wf_forward(thread, call);
    wf_descriptor_closed(fd);
    return result;
}

static int next_hidden(unsigned from, unsigned last) {
    unsigned own = (unsigned)wf_own_next(from);
    int fd = (int)from - 1;
    while ((fd = wf_descriptor_next_known((unsigned)fd + 1, own < last ? own : last)) >= 0)
        if (wf_is_hidden(fd)) return fd;
    return own <= last ? (int)own : -1;
}

static void each_known(unsigned from, unsigned last, void (*visit)(int fd)) {
    for (int fd; (fd = wf_descriptor_next_known(from, last)) >= 0; from = (unsigned)fd + 1)
        visit(fd);
}

long wf_call_close_range(struct wf_thread *thread, struct wf_call *call) {
    unsigned from = (unsigned)call->arg[0], last = (unsigned)call->arg[1],
             flags = (unsigned)call->arg[2];
    if (flags & CLOSE_RANGE_UNSHARE && !wf_bind(&thread->g, &thread->g, WF_BOUND_NAMESPACE))
        return -ENOMEM;
    if (flags & ~CLOSE_RANGE_UNSHARE || from > last || from > INT32_MAX)
        return wf_forward(thread, call);
    for (;;) {
        int hidden = next_hidden(from, last);
        unsigned end = hidden < 0 ? last : (unsigned)hidden - 1;
        if (hidden != (int)from) {
            call->arg[0] = from, call->arg[1] = end;
            if (!flags) each_known(from, end, wf_descriptor_closing);
            long error = wf_forward(thread, call);
            if (error) return error;
            if (!flags) each_known(from, end, wf_descriptor_closed);
        }
        if (hidden < 0 || (unsigned)hidden == last) return 0;
        from = (unsigned)hidden + 1;
    }
}

/* The two numbers now share their flags, so neither may go on trusting its notes. */
static long copied(int fd, long copy) {
    struct wf_descriptor *original = wf_descriptor(fd),
                         *duplicate = copy < 0 ? NULL : wf_descriptor((int)copy);
    if (!original || !duplicate || copy == fd) return copy;
    wf_descriptor_closed((int)copy);
    wf_store(&original->epoch, 0);
    duplicate->tid = original->tid;
    duplicate->inode = original->inode;
    wf_store(&duplicate->kind, wf_load(&original->kind));
    return copy;
}

long wf_call_dup(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    return wf_is_hidden(fd) ? -EBADF : copied(fd, wf_forward(thread, call));
}

long wf_call_dup2(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0], target = (int)call->arg[1];
    if (wf_is_hidden(fd)) return -EBADF;
    if (fd != target && wf_is_hidden(target) && wf_hidden_move(target)) return -EMFILE;
    bool replaces = fd != target && wf_known_kind(target) != WF_FD_UNKNOWN &&
                    (wf_is_filtered(thread) || wf_sys(fcntl, fd, F_GETFD) >= 0);
    if (replaces) wf_descriptor_closing(target);
    return copied(fd, wf_forward(thread, call));
}

static long change_mode(struct wf_thread *thread, struct wf_call *call) {
    long result = wf_forward(thread, call);
    struct wf_descriptor *descriptor = result < 0 ? NULL : wf_descriptor((int)call->arg[0]);
    if (descriptor) {
        wf_store(&descriptor->nonblocking, false);
        wf_store(&descriptor->mode_known[WF_INPUT], false);
        wf_store(&descriptor->mode_known[WF_OUTPUT], false);
    }
    return result;
}

/* The kernel would queue a signal for one thread on a task that nobody watches. */
static long set_owner(struct wf_thread *thread, struct wf_call *call) {
    struct f_owner_ex owner;
    if (wf_user_copy(&owner, (void *)call->arg[2], sizeof owner) && owner.type == F_OWNER_TID &&
        wf_g_find(owner.pid)) {
        owner = (struct f_owner_ex){F_OWNER_PID, wf_pid()};
        call->arg[2] = (long)&owner;
    }
    return wf_forward(thread, call);
}

long wf_call_fcntl(struct wf_thread *thread, struct wf_call *call) {
    if (wf_is_hidden((int)call->arg[0])) return -EBADF;
    switch ((int)call->arg[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return wf_call_dup(thread, call);
    case F_SETFL: return change_mode(thread, call);
    case F_SETOWN_EX: return set_owner(thread, call);
    case F_SETOWN:
        if (wf_g_find((int)call->arg[2])) call->arg[2] = wf_pid();
        return wf_forward(thread, call);
    default: return wf_forward(thread, call);
    }
}

long wf_call_ioctl(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    unsigned request = (unsigned)call->arg[1];
    if (request == FIONBIO) return change_mode(thread, call);
    bool may_need_foreground =
        _IOC_TYPE(request) == 'T' && request != FIONREAD && !wf_is_filtered(thread);
    if (may_need_foreground && wf_kind_of(wf_descriptor(fd), fd) == WF_FD_TERMINAL)
        return wf_forward_terminal(thread, call);
    return wf_forward(thread, call);
}

long wf_call_setsockopt(struct wf_thread *thread, struct wf_call *call) {
    if ((int)call->arg[1] != SOL_SOCKET) return wf_forward(thread, call);
    struct wf_descriptor *descriptor = wf_descriptor((int)call->arg[0]);
    /* A try without blocking would return less than the low-water mark. */
    if ((int)call->arg[2] == SO_RCVLOWAT && descriptor) wf_store(&descriptor->unpollable, true);
    return change_mode(thread, call);
}
