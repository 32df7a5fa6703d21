#include "shim/io/options.h"

#include "shim/io/calls.h"
#include "shim/signal/signal.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/time.h>

WF_STATE uint32_t wf_shared_flag_changes;

static int64_t ask_timeout(int fd, enum wf_kind kind, enum wf_direction direction) {
    long flags = wf_sys(fcntl, fd, F_GETFL);
    if (flags < 0) return -EOPNOTSUPP;
    if (flags & O_NONBLOCK) return -EAGAIN;
    /* Data raises SIGIO unless a task is blocked on the socket. */
    if (flags & O_ASYNC && wf_is_socket(kind)) return -EOPNOTSUPP;
    struct timeval limit = {0};
    if (wf_is_socket(kind) &&
        wf_sys(getsockopt, fd, SOL_SOCKET, direction == WF_INPUT ? SO_RCVTIMEO : SO_SNDTIMEO,
               &limit, &(socklen_t){sizeof limit}))
        return -EOPNOTSUPP;
    if (!limit.tv_sec && !limit.tv_usec) return WF_NEVER;
    return wf_nanoseconds(&(struct timespec){limit.tv_sec, limit.tv_usec * WF_US});
}

/* A change is counted after it is made, so an answer that is stored under the count from before the
 * question is never trusted for longer than the change takes. */
static WF_NOINLINE int64_t learn_timeout(struct wf_file *file, struct wf_descriptor *descriptor,
                                         enum wf_kind kind, enum wf_direction direction) {
    uint32_t changes = wf_load_acquire(&descriptor->mode_changes),
             shared_changes = wf_load_acquire(&wf_shared_flag_changes);
    int fd = wf_file_pin(file);
    int64_t timeout = ask_timeout(fd, kind, direction);
    bool has_mark = timeout >= 0 && direction == WF_INPUT && wf_is_stream(kind) &&
                    !wf_is_private(descriptor) && wf_has_low_water_mark(fd);
    wf_file_unpin(file);
    wf_lock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    if (descriptor->file == file && wf_load(&descriptor->mode_changes) == changes) {
        if (has_mark) wf_store(&descriptor->kind, WF_FD_SOCKET);
        if (timeout == -EAGAIN) wf_store(&descriptor->nonblocking, shared_changes + 1);
        if (timeout >= 0) {
            wf_store(&file->mode[direction].timeout, timeout);
            wf_store_release(&file->mode[direction].known, changes + 1);
        }
    }
    wf_unlock(&descriptor->lock, WF_RANK_DESCRIPTOR);
    return has_mark ? -EOPNOTSUPP : timeout;
}

/* Another process can change a file at any time, so only a private one's answer is reused. */
int64_t wf_file_timeout(struct wf_file *file, struct wf_descriptor *descriptor, enum wf_kind kind,
                        enum wf_direction direction) {
    if (wf_load_acquire(&file->mode[direction].known) == wf_load(&descriptor->mode_changes) + 1 &&
        wf_is_private(descriptor) && wf_load(&descriptor->file) == file)
        return wf_load(&file->mode[direction].timeout);
    return learn_timeout(file, descriptor, kind, direction);
}

long wf_change_mode(struct wf_thread *thread, struct wf_call *call) {
    long result = wf_forward(thread, call);
    if (result < 0) return result;
    struct wf_descriptor *descriptor = wf_descriptor_for(thread, (int)call->arg[0]);
    if (descriptor) {
        wf_add(&descriptor->mode_changes, 1);
        wf_store(&descriptor->nonblocking, 0);
    } else {
        wf_table_shared(thread);
    }
    if (call->nr != SYS_setsockopt && !(descriptor && wf_is_private(descriptor)))
        wf_add(&wf_shared_flag_changes, 1);
    return result;
}

static bool is_timeout(int name) {
    return name == SO_RCVTIMEO_OLD || name == SO_SNDTIMEO_OLD || name == SO_RCVTIMEO_NEW ||
           name == SO_SNDTIMEO_NEW;
}

/* Whether tries can no longer stand in for the blocking call once this option is set. */
static bool rules_out_tries(const struct wf_call *call) {
    int level = (int)call->arg[1], name = (int)call->arg[2];
    uint32_t value = 0;
    uint64_t seconds = 0;
    /* Kernel TLS has rules of its own for every call. */
    if (level != SOL_SOCKET) return level == IPPROTO_TCP && name == TCP_ULP;
    /* A negative timeout means no wait at all, and reads back as one without end. */
    if (is_timeout(name)) return wf_user_load64((void *)call->arg[3], &seconds) && seconds >> 63;
    /* A try would return less than the mark, or join the data of two senders. */
    return (name == SO_RCVLOWAT || name == SO_PASSCRED) &&
           wf_user_load32((void *)call->arg[3], &value) && value > (name == SO_RCVLOWAT);
}

static bool parks(enum wf_kind kind) {
    return wf_is_socket(kind) && kind != WF_FD_SOCKET;
}

/* Demotes every number that names the socket at `fd`, or may. */
static void demote_copies(const struct wf_thread *thread, int fd) {
    uint32_t inode = 0;
    bool can_ask = !wf_is_filtered(thread) && wf_kind_ask(fd, &inode) != WF_FD_UNKNOWN;
    WF_EACH_KNOWN(other, 0, ~0U) {
        struct wf_descriptor *descriptor = wf_descriptor_find(other);
        enum wf_kind kind = wf_load(&descriptor->kind);
        uint32_t found = wf_load(&descriptor->inode);
        if (!parks(kind) || wf_is_private(descriptor)) continue;
        if (!found && can_ask && wf_shares_table(thread) && wf_kind_ask(other, &found))
            wf_store(&descriptor->inode, found);
        if (!can_ask || !found || found == inode)
            wf_descriptor_demote(descriptor, kind, WF_FD_SOCKET);
    }
}

/* What a listener accepts inherits both its options and its kind. */
long wf_call_setsockopt(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0], name = (int)call->arg[2];
    bool at_socket = (int)call->arg[1] == SOL_SOCKET;
    if (wf_unlikely(rules_out_tries(call))) {
        struct wf_descriptor *descriptor = wf_descriptor_for(thread, fd);
        enum wf_kind kind = wf_kind_of(thread, descriptor, fd);
        bool matters = kind == WF_FD_ANONYMOUS || wf_is_stream(kind) ||
                       (parks(kind) && at_socket && is_timeout(name));
        if (matters && !descriptor) wf_table_shared(thread);
        if (matters && descriptor && wf_is_private(descriptor))
            wf_descriptor_demote(descriptor, kind, parks(kind) ? WF_FD_SOCKET : kind);
        else if (matters)
            demote_copies(thread, fd);
    }
    return at_socket && is_timeout(name) ? wf_change_mode(thread, call) : wf_forward(thread, call);
}
