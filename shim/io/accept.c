/* accept has no way not to block. So one G at a time looks for a connection and then takes it;
 * only another process, or another number for the listener, can get in between. */
#include "shim/io/attempt.h"
#include "shim/io/calls.h"
#include "shim/io/options.h"

#include <poll.h>
#include <sys/socket.h>

/* A G that finds another at it waits, and that one wakes it on leaving. */
static long try_accept(struct wf_attempt *attempt, int fd) {
    if (wf_swap(&attempt->file->accepting, true)) return -EAGAIN;
    long result = wf_sys(poll, &((struct pollfd){fd, POLLIN, 0}), 1, 0);
    if (result > 0)
        result = wf_attempt_block(attempt, wf_attempt_forward);
    else
        result = result == 0 || result == -EINTR ? -EAGAIN : -EOPNOTSUPP;
    wf_store_fenced(&attempt->file->accepting, false);
    return result;
}

/* Otherwise the call fails at once, which no poll foretells. */
static bool can_wait(const struct wf_call *call, struct wf_descriptor *descriptor) {
    if (call->nr == SYS_accept4 && (int)call->arg[3] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK))
        return false;
    if (!wf_load(&descriptor->listens) &&
        wf_socket_option((int)call->arg[0], SOL_SOCKET, SO_ACCEPTCONN))
        wf_store(&descriptor->listens, true);
    return wf_load(&descriptor->listens);
}

long wf_call_accept(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    struct wf_descriptor *descriptor = wf_descriptor_for(thread, fd);
    if (!descriptor) return wf_forward(thread, call);
    enum wf_kind kind = wf_kind_of(thread, descriptor, fd);
    uint32_t generation = wf_load_acquire(&descriptor->generation);
    bool parks = wf_may_park(thread) && wf_kind_allows(kind, WF_USE_ACCEPT) &&
                 !wf_seems_nonblocking(descriptor) && can_wait(call, descriptor);
    long result = parks ? wf_attempt_run(&(struct wf_attempt){thread, call, descriptor, try_accept,
                                                              wf_attempt_forward, kind, WF_INPUT,
                                                              .joins_first = true})
                        : wf_forward(thread, call);
    /* The listener's options may have changed meanwhile, and so may its number. */
    kind = wf_load_acquire(&descriptor->kind);
    bool inherits = wf_is_socket(kind) && wf_load(&descriptor->generation) == generation;
    wf_descriptor_created(thread, result, inherits ? kind : WF_FD_UNKNOWN);
    return result;
}
