#include "shim/thread/carrier.h"

#include "runtime/core/current.h"
#include "runtime/mem/pool.h"
#include "runtime/policy/next.h"
#include "runtime/policy/ready.h"
#include "shim/signal/signal.h"
#include "shim/thread/clone.h"

#include <linux/futex.h>

static WF_STATE struct {
    struct wf_pool shelf, records;
    uint64_t open; /* atomic: 0, or 1 more than the count of loads for which it holds */
} carriers;

struct wf_carrier *wf_carrier_new(struct wf_thread *thread, struct wf_task task) {
    struct wf_carrier *carrier =
        wf_pool_alloc(&carriers.records, thread->g.m->shard, sizeof *carrier);
    if (carrier) carrier->task = task;
    return carrier;
}

void wf_carrier_free(struct wf_thread *thread, struct wf_carrier *carrier) {
    wf_pool_put(&carriers.records, thread->g.m->shard, &carrier->link);
}

void wf_carrier_claim(struct wf_thread *thread, struct wf_carrier *carrier) {
    carrier->tls = wf_tls_base();
    carrier->robust_list = thread->robust_list;
    carrier->tid_word = thread->clear_tid;
    carrier->stack = thread->stack;
}

/* Touches nothing of the thread itself, which is probably not in the cache. */
static inline bool start(struct wf_thread *parent, struct wf_carrier *carrier,
                         struct wf_task task) {
    struct wf_thread *child = wf_thread_new(parent);
    if (!child) return false;
    carrier->task = task;
    child->carrier = carrier;
    child->g.context.tls = carrier->tls;
    wf_anchor_regs(&child->g.frame.regs, carrier->anchor, carrier->carry, carrier);
    if (!task.run) wf_store(&child->signals.mask, ~(WF_UNBLOCKABLE | WF_GLIBC_SIGNALS));
    wf_ready_new(parent->g.m, &child->g);
    return true;
}

bool wf_carrier_spawn(struct wf_thread *thread, struct wf_task task) {
    unsigned shard = thread->g.m->shard;
    struct wf_link *link = wf_pool_get_any(&carriers.shelf, shard);
    if (!link) return false;
    if (!start(thread, (struct wf_carrier *)link, task)) {
        wf_pool_put(&carriers.shelf, shard, link);
        return false;
    }
    thread->g.m->count.reuses++;
    return true;
}

void wf_carrier_board(struct wf_thread *thread) {
    const struct wf_carrier *carrier = thread->carrier;
    thread->carrier = NULL;
    wf_current_frame = &thread->g.frame;
    thread->robust_list = carrier->robust_list;
    thread->clear_tid = carrier->tid_word;
    thread->stack = carrier->stack;
    wf_store(carrier->tid_word, (uint32_t)thread->g.tid);
}

static bool end_shelved(struct wf_thread *thread, bool all) {
    struct wf_list shelved = wf_pool_drain(&carriers.shelf), kept = {0};
    for (struct wf_carrier *carrier; (carrier = (struct wf_carrier *)wf_list_pop(&shelved));) {
        if ((all || carrier->idle) && start(thread, carrier, (struct wf_task){0})) continue;
        carrier->idle = true;
        wf_list_push(&kept, &carrier->link);
    }
    bool any_left = kept.head;
    wf_pool_refill(&carriers.shelf, &kept);
    return any_left;
}

/* A thread left on a closed shelf would keep the process alive after its last G. So whoever shelves
 * one and whoever closes the shelf both fence, and at least one of them sees the other. */
static inline void shelve(struct wf_thread *thread, struct wf_carrier *carrier) {
    carrier->idle = false;
    wf_pool_put(&carriers.shelf, thread->g.m->shard, &carrier->link);
    wf_solo_fence();
    if (wf_unlikely(!wf_load(&carriers.open))) end_shelved(thread, true);
}

static void shelve_and_exit(void *next) {
    struct wf_thread *thread = wf_thread_of(wf_current());
    wf_g_withdraw(&thread->g);
    /* glibc signals each thread that it knows for setuid, and would find another G by this tid. */
    wf_store(thread->carrier->tid_word, 0);
    shelve(thread, thread->carrier);
    wf_end_process_if_last(thread, 0);
    wf_g_exit_to(&thread->g, next);
}

static bool is_as_it_began(const struct wf_thread *thread, const struct wf_carrier *carrier) {
    const struct robust_list_head *held = carrier->robust_list;
    return !wf_load(&thread->g.binding) && thread->clear_tid == carrier->tid_word &&
           thread->robust_list == held && (!held || held->list.next == &held->list);
}

struct wf_thread *wf_carrier_pass_on(struct wf_thread *thread, struct wf_carrier *carrier) {
    if (!wf_carriers_are_open() || !is_as_it_began(thread, carrier) ||
        !wf_signals_end_if_none(thread))
        return thread;
    thread->carrier = carrier;
    struct wf_thread *next = wf_thread_of(wf_g_end(&thread->g));
    if (!next || next->g.context.sp || !next->carrier || !next->carrier->task.run ||
        wf_load(&next->g.bound))
        wf_frame_leave_stack(&thread->g.frame, shelve_and_exit, next);

    struct wf_carrier *unused = next->carrier;
    carrier->task = unused->task;
    next->carrier = carrier;
    wf_g_become(&thread->g, &next->g);
    wf_carrier_board(next);
    shelve(next, unused);
    return next;
}

void wf_carriers_open(uint32_t loads) {
    wf_store_release(&carriers.open, loads + 1UL); /* pairs with the load below */
}

bool wf_carriers_are_open(void) {
    return wf_load_acquire(&carriers.open) == wf_load(&wf_process.loads) + 1UL;
}

bool wf_carriers_sweep(struct wf_thread *thread) {
    return end_shelved(thread, false);
}

bool wf_carriers_close(struct wf_thread *thread) {
    wf_store_fenced(&carriers.open, 0);
    return !end_shelved(thread, true);
}
