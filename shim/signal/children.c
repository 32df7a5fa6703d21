/* Which thread made which child. The kernel offers SIGCHLD first to that thread.
 *
 * The router can learn the child only by taking the signal out of the kernel's queue, where a
 * signalfd would look for it. So it does that only if the signal has a handler, some thread wants
 * it, and a thread other than the main one has forked. */
#include "runtime/mem/pages.h"
#include "runtime/park/bind.h"
#include "shim/signal/calls.h"
#include "shim/signal/internal.h"

#include <sys/wait.h>

/* A child that shares its slot with a later one is taken for the main thread's. */
#define SLOTS 8192

/* All atomic. */
static WF_STATE void *slots; /* a pid above its maker's tid */
static WF_STATE uint32_t under_way;

void wf_children_expect(const struct wf_thread *thread) {
    if (thread != wf_main_thread()) wf_pages_ensure(&slots, SLOTS * sizeof(uint64_t));
    wf_add(&under_way, 1);
}

/* The child may have ended already, and the router is then waiting to hear whose it was. */
void wf_children_add(struct wf_thread *thread, long pid) {
    uint64_t *table = wf_load_acquire(&slots);
    if (table && pid > 0) wf_store(&table[pid % SLOTS], (uint64_t)pid << 32 | thread->g.tid);
    wf_add(&under_way, -1);
    if (table && wf_process_peek() & WF_SIGNAL_BIT(SIGCHLD)) wf_signals_route(thread->g.m);
}

bool wf_children_are_sorted(void) {
    return wf_load(&slots) && wf_load(&wf_handled_signals) & WF_SIGNAL_BIT(SIGCHLD);
}

int wf_children_parent_of(int pid) {
    bool forking =
        wf_load_acquire(&under_way); /* first, since the slot is written before it drops */
    const uint64_t *table = wf_load_acquire(&slots);
    uint64_t slot = wf_load(&table[(unsigned)pid % SLOTS]);
    return slot >> 32 == (uint64_t)pid ? (int)slot : forking ? WF_NOT_YET_KNOWN : 0;
}

/* wait4 and waitid. Natively the child's SIGCHLD has been sent by the time that they return. */
long wf_call_wait(struct wf_thread *thread, struct wf_call *call) {
    long flags = call->arg[call->nr == SYS_wait4 ? 2 : 3];
    /* An M that others share has no children, so it gives the right answer for a G that has none.
     */
    if (flags & __WNOTHREAD && wf_load(&thread->g.has_stand_in))
        wf_bind(&thread->g, &thread->g, WF_BOUND_TASK);
    long result = flags & WNOHANG ? wf_forward(thread, call) : wf_forward_slow(thread, call);
    if (result >= 0 && wf_process_peek()) wf_signals_route(thread->g.m);
    return result;
}
