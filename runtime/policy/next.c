#include "runtime/policy/next.h"

#include "runtime/base/report.h"
#include "runtime/core/current.h"
#include "runtime/core/doorbell.h"
#include "runtime/policy/fairness.h"
#include "runtime/policy/hogs.h"
#include "runtime/policy/idle.h"
#include "runtime/policy/ready.h"
#include "runtime/policy/runs.h"
#include "runtime/sched/procs.h"
#include "runtime/sched/queue.h"
#include "runtime/sched/switch.h"
#include "runtime/task/masks.h"
#include "runtime/task/stand_in.h"

#define KERNEL_YIELD_INTERVAL_NS (100 * WF_US)
#define FUTILE_YIELD_NS 1200 /* no other task can have run in so short a sched_yield */
#define PREFETCH_FROM 16     /* queued Gs */
#define DAWDLE_ODDS 8
#define LONGEST_DAWDLE_NS (50 * WF_US)

static inline void begin_run(struct wf_m *m, struct wf_g *g) {
    wf_begin_run(m, g);
    if (wf_unlikely(!wf_runs_briefly(g)) && m->p) wf_before_long_run(m, g);
}

/* `next` may be NULL, or g itself if a waker was quick. Follows wf_save_registers. */
static inline void switch_saved(struct wf_m *m, struct wf_g *g, struct wf_g *next) {
    wf_assert_no_locks();
    if (wf_unlikely(next == g) && !wf_load(&g->bound)) return;
    next = wf_leave_g(m, g, next);
    if (next) begin_run(m, next);
    wf_switch(m, g, next);
}

static inline void switch_to(struct wf_m *m, struct wf_g *g, struct wf_g *next) {
    wf_save_registers(g);
    switch_saved(m, g, next);
}

void wf_run_from_m(struct wf_m *m, struct wf_g *g) {
    for (unsigned round = 0; wf_load_acquire(&g->on_cpu);) wf_backoff(&round);
    wf_context_save_modes(&m->context);
    wf_m_follow_open_signals(m);
    int64_t now = wf_stamp();
    if (now - m->run_start > WF_MIN_RUN_NS)
        wf_charge_later(m, now); /* as natively, the G pays for being woken */
    else
        wf_charge(m, NULL, now);
    m->overhead = 0;
    wf_store(&m->unclocked.allowance, 0);
    begin_run(m, g);
    wf_context_switch(&m->context, &g->context);
    wf_finish_switch(m);
}

void wf_finish_first_switch(struct wf_m *m) {
    wf_finish_switch(m);
}

static inline void prefetch_queue(const struct wf_p *p) {
    if (wf_likely(wf_runq_length(&p->runq) <= PREFETCH_FROM)) return;
    const struct wf_g *second = wf_runq_at(&p->runq, 1);
    if (second) wf_prefetch_memory(second);
    wf_prefetch_record(wf_runq_at(&p->runq, 3));
}

static inline struct wf_g *pick(struct wf_m *m, struct wf_p *p, int64_t now) {
    struct wf_g *g = wf_unlikely(now >= p->check_at) ? wf_look_around(m, p, now) : NULL;
    prefetch_queue(p);
    return g ? g : wf_take_local(p);
}

static inline struct wf_g *successor(struct wf_m *m, struct wf_g *g) {
    int64_t now = wf_end_run(m, g);
    wf_renew_slice(g);
    return wf_likely(m->p) ? pick(m, m->p, now) : NULL;
}

__attribute__((flatten)) void wf_switch_away(struct wf_g *g) {
    struct wf_m *m = g->m;
    wf_save_registers(g);
    struct wf_g *next = wf_may_skip_clock(m, g) ? wf_take_local(m->p) : NULL;
    if (next) {
        wf_end_run_unclocked(m, g);
        prefetch_queue(m->p);
    } else {
        next = successor(m, g);
    }
    switch_saved(m, g, next);
}

void wf_g_withdraw(struct wf_g *g) {
#if defined(__SSP__) || defined(__SSP_STRONG__) || defined(__SSP_ALL__)
    wf_set_tls_base(g->m->context.tls); /* the stack protector reads TLS */
#endif
    wf_store(&g->tid, 0);
}

struct wf_g *wf_g_end(struct wf_g *g) {
    g->frame.vectors = WF_VECTORS_DEAD;
    /* It may have been given an M that it never reached. That M, like its own or its stand-in, now
     * ends. */
    wf_lock(&g->lock, WF_RANK_G);
    struct wf_m *own = wf_unlikely(g->has_stand_in) ? wf_stand_in_take_locked(g) : g->bound;
    wf_unlock(&g->lock, WF_RANK_G);
    if (wf_unlikely(own)) wf_m_lose_g(own);
    wf_sysmon_watch(); /* its stack will want scavenging */
    return successor(g->m, g);
}

void wf_g_exit_to(struct wf_g *g, struct wf_g *next) {
    switch_to(g->m, g, next);
    wf_fatal("an ended G was resumed");
}

void wf_g_become(struct wf_g *g, struct wf_g *next) {
    struct wf_m *m = g->m;
    next->frame.stack = g->frame.stack;
    next->frame.in_gate = false;
    next->context.sp = g->context.sp; /* says that it has run */
    g->frame.stack = NULL;
    begin_run(m, next);
    wf_context_save_modes(&g->context);
    wf_context_change_modes(&g->context, &next->context);
    wf_current_frame = &next->frame;
    wf_store_release(&g->on_cpu, false);
    wf_g_discard(m, g);
}

/* Leaves an M that it may not stay on. */
static void requeue_globally(struct wf_g *g) {
    struct wf_list self = {0};
    wf_list_push(&self, &g->link);
    wf_inject(g->m, &self);
    wf_switch_away(g);
}

static void yield_to_kernel(struct wf_p *p, int64_t now) {
    wf_sys(sched_yield);
    p->yielded_at = now;
    p->yield_was_futile = wf_stamp() - now < FUTILE_YIELD_NS;
}

void wf_yield(struct wf_g *g) {
    struct wf_m *m = g->m;
    if (wf_unlikely(!m->p) && !wf_p_acquire(m)) {
        if (wf_on_own_m(g))
            wf_sys(sched_yield);
        else
            requeue_globally(g);
        return;
    }
    /* It may be waiting for any G at all, or for another process, so all get their turn. */
    struct wf_p *p = m->p;
    int64_t now = wf_end_run(m, g);
    struct wf_g *next = NULL;
    if (wf_unlikely(wf_global_work()) && !(next = wf_take_woken(p))) next = wf_take_hog(m, false);
    if (!next) next = pick(m, p, now);
    if (wf_unlikely(!next) && !(next = wf_steal_surplus(m))) next = wf_take_polled(m, now);
    int64_t interval = next ? KERNEL_YIELD_INTERVAL_NS : p->yield_was_futile * FUTILE_YIELD_NS;
    if (wf_unlikely(now - p->yielded_at >= interval)) yield_to_kernel(p, now);
    if (wf_unlikely(!next)) return;
    g->slice_used = 0;
    g->yielded = true;
    g->hog = false;
    wf_queue_local(p, g);
    switch_to(m, g, next);
}

void wf_take_turns(struct wf_g *g) {
    struct wf_m *m = g->m;
    struct wf_p *p = m->p;
    if (!p || !wf_others_want_a_turn(m)) return;
    struct wf_g *next = successor(m, g);
    if (!next && !(next = wf_take_woken(p))) return;
    WF_RECORD(ready, m, g);
    wf_queue_local(p, g);
    switch_to(m, g, next);
}

static inline bool is_new_with(const struct wf_g *g, uintptr_t tls) {
    return g && wf_load(&g->context.tls) == tls && wf_load(&g->newborn);
}

/* Takes a G from either end of the local queue if that seems to be the one; a thief may be quicker.
 */
static inline struct wf_g *take_new_with(struct wf_runq *queue, uintptr_t tls) {
    if (is_new_with(wf_load(&queue->next), tls)) return wf_runq_swap_next(queue, NULL);
    uint32_t length = wf_runq_length(queue);
    if (!length) return NULL;
    if (is_new_with(wf_runq_at(queue, 0), tls)) return wf_runq_get(queue);
    struct wf_g *last = wf_runq_at(queue, length - 1);
    return is_new_with(last, tls) ? wf_runq_take_back(queue) : NULL;
}

void wf_favour(struct wf_g *g, uintptr_t tls) {
    struct wf_m *m = g->m;
    struct wf_p *p = m->p;
    struct wf_g *child = p && !wf_sched.config.shake ? take_new_with(&p->runq, tls) : NULL;
    if (!child) return;
    wf_demote_runnext(p);
    bool brief = g->child_ended && wf_runs_briefly(child);
    wf_runq_swap_next(&p->runq, brief ? g : child);
    wf_sysmon_watch();
    if (!brief) return;
    wf_end_run(m, g);
    wf_renew_slice(g);
    WF_RECORD(ready, m, g);
    prefetch_queue(p);
    switch_to(m, g, child);
}

/* A G with some of its slice left has only been displaced by a lighter one, and stays here. */
static void preempt(struct wf_m *m, struct wf_g *g) {
    struct wf_p *p = m->p;
    int64_t began = m->run_start, now = wf_end_run(m, g);
    bool spent = g->slice_used >= WF_SLICE_NS - WF_MIN_RUN_NS || now - began >= WF_LONGEST_RUN_NS ||
                 wf_sched.config.shake;
    if (!spent && !g->hog && g->slice_used < WF_HOG_NS) return; /* its M had only lost its CPU */
    if (spent) g->slice_used = 0;
    g->hog = true;
    p->hog_served_at = now;
    p->check_at = p->global_at = 0;
    p->global_turn = false;
    struct wf_g *next = pick(m, p, now);
    if (!next) next = wf_take_woken(p);
    if (!next && spent) next = wf_take_hog(m, !wf_sched.config.shake);
    if (!next) return;
    m->count.preemptions++;
    g->yielded = true;
    if (spent)
        wf_queue_hog(p, g);
    else
        wf_queue_local(p, g);
    switch_to(m, g, next);
}

void wf_reschedule(struct wf_g *g) {
    wf_and(&g->frame.attention, ~(WF_ATTEND_RESCHEDULE | WF_ATTEND_MAKE_WAY));
    struct wf_m *m = g->m;
    wf_m_follow_open_signals(m);
    if (wf_on_own_m(g)) return;
    if (wf_unlikely(wf_load(&wf_sched.excess_ps)) && m->p) {
        m->loose = true;
        wf_company_join(m);
        wf_p_release(m);
    }
    if (wf_load(&g->bound) || (!m->p && !wf_p_acquire(m)))
        requeue_globally(g);
    else if (wf_load(&m->preempt_run) == m->run_start)
        preempt(m, g);
}

void wf_shake(struct wf_g *g) {
    struct wf_p *p = g->m->p;
    if (!p || wf_random(g->m) % 2) return;
    if (wf_runq_has_work(&p->runq) || wf_global_work()) {
        p->yielded_at = wf_stamp(); /* other processes need no extra turns */
        wf_yield(g);
    } else if (wf_others_running(g) && wf_random(g->m) % DAWDLE_ODDS == 0) {
        wf_spin_for(wf_random(g->m) % LONGEST_DAWDLE_NS); /* so that another P's Gs overtake it */
    }
}
