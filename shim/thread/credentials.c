/* setuid and its kin.
 *
 * In the kernel each changes one task. glibc makes them process-wide: it has every other thread
 * make the call in a handler of signal 33, and then makes it itself. The unbound Gs of such a round
 * share the Ms, and some of these calls must not be made twice, so the first G of the round makes
 * the call on every task of weft's, and the rest are given its result. A call that does not come
 * from glibc's wrappers is meant for its thread alone, and binds that. */
#include "runtime/park/bind.h"
#include "runtime/task/kick.h"
#include "shim/signal/signal.h"
#include "shim/thread/calls.h"

#define SYSCALL_FUNCTION_BYTES 64

enum { NOT_BEGUN, UNDER_WAY, DONE };

/* glibc holds a lock for the whole of a round. */
static WF_STATE struct {
    uint32_t state; /* atomic */
    long result;
} current;

static bool comes_from_wrapper(const struct wf_thread *thread) {
    uintptr_t pc = thread->g.frame.regs.pc;
    return pc >= wf_process.libc_start && pc < wf_process.libc_end &&
           pc - wf_process.libc_syscall >= SYSCALL_FUNCTION_BYTES;
}

static long shared_result(struct wf_thread *thread, const struct wf_call *call) {
    uint32_t state = NOT_BEGUN;
    if (wf_cas(&current.state, &state, UNDER_WAY)) {
        current.result = wf_broadcast(thread->g.m, call);
        wf_store_release(&current.state, DONE);
    }
    for (unsigned round = 0; wf_load_acquire(&current.state) != DONE;) wf_backoff(&round);
    return current.result;
}

long wf_call_set_ids(struct wf_thread *thread, struct wf_call *call) {
    struct wf_g *g = &thread->g;
    if (!comes_from_wrapper(thread))
        return wf_bind(g, g, WF_BOUND_CREDENTIALS) ? wf_forward(thread, call) : -EAGAIN;
    bool bound = wf_load(&g->bound);
    if (bound) wf_bind(g, g, WF_BOUND_LOCK); /* it may not have reached its M yet */
    long result = shared_result(thread, call);
    bool in_handler = thread->signals.mask & WF_SIGNAL_BIT(WF_SIGKICK);
    if (!in_handler) wf_store(&current.state, NOT_BEGUN);
    return bound ? wf_syscall_for_program(call) : result;
}
