/* The calls that make, copy and change descriptors. */
#include "shim/io/calls.h"
#include "shim/io/closing.h"
#include "shim/io/kvm.h"
#include "shim/io/options.h"
#include "shim/signal/signal.h"

#include <fcntl.h>
#include <sys/ioctl.h>

static enum wf_kind kind_made_by(const struct wf_call *call) {
    switch (call->nr) {
    case SYS_socket:
    case SYS_socketpair:
        return wf_socket_kind((int)call->arg[0], (int)call->arg[1], (int)call->arg[2]);
    case SYS_epoll_create:
    case SYS_epoll_create1: return WF_FD_SET;
    case SYS_eventfd2:
    case SYS_timerfd_create: return WF_FD_COUNTER;
    default: return WF_FD_UNKNOWN; /* a pipe's inode has yet to be asked for */
    }
}

long wf_call_new_descriptor(struct wf_thread *thread, struct wf_call *call) {
    long fd = wf_forward(thread, call);
    wf_descriptor_created(thread, fd, kind_made_by(call));
    return fd;
}

long wf_call_new_pair(struct wf_thread *thread, struct wf_call *call) {
    long result = wf_forward(thread, call);
    int pair[2];
    if (!result &&
        wf_user_copy(pair, (void *)call->arg[call->nr == SYS_socketpair ? 3 : 0], sizeof pair))
        for (int i = 0; i < 2; i++) wf_descriptor_created(thread, pair[i], kind_made_by(call));
    return result;
}

long wf_call_dup(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0], lowest = (int)call->arg[2];
    if (call->nr == SYS_fcntl && wf_is_hidden(thread, lowest)) wf_hidden_vacate(thread, lowest);
    if (wf_is_hidden(thread, fd)) return -EBADF;
    long result = wf_forward(thread, call);
    struct wf_descriptor *copy = wf_descriptor_created(thread, result, WF_FD_UNKNOWN),
                         *original = copy ? wf_descriptor(fd) : NULL;
    if (!original) return result;
    wf_descriptor_shared(thread, original);
    wf_lock(&copy->lock, WF_RANK_DESCRIPTOR);
    wf_descriptor_inherit_locked(copy, original);
    wf_unlock(&copy->lock, WF_RANK_DESCRIPTOR);
    return result;
}

long wf_call_fcntl(struct wf_thread *thread, struct wf_call *call) {
    long result;
    if (wf_is_hidden(thread, (int)call->arg[0])) return -EBADF;
    if (wf_owner_call(thread, call, &result)) return result;
    switch ((int)call->arg[1]) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return wf_call_dup(thread, call);
    case F_SETFL: return wf_change_mode(thread, call);
    default: return wf_forward(thread, call);
    }
}

long wf_call_ioctl(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    unsigned request = (unsigned)call->arg[1];
    long result;
    if (wf_is_hidden(thread, fd)) return -EBADF;
    if (wf_owner_call(thread, call, &result) || wf_kvm_call(thread, call, &result)) return result;
    if (request == FIONBIO || request == FIOASYNC) return wf_change_mode(thread, call);
    bool may_need_foreground =
        _IOC_TYPE(request) == 'T' && request != FIONREAD && !wf_is_filtered(thread);
    if (may_need_foreground &&
        wf_kind_of(thread, wf_descriptor_for(thread, fd), fd) == WF_FD_TERMINAL)
        return wf_forward_terminal(thread, call);
    return wf_forward(thread, call);
}
