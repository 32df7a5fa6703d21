/* Taking a G off an M and putting the next one on.
 *
 * A G switches straight to its successor; the M's own stack is used only to look for work or to
 * sleep. Going by way of that stack each time, as Go does, would double the cost of a hand-off.
 *
 * A G's registers are saved only as its M leaves its stack, and a waker may have queued it long
 * before. So on_cpu stays set until the M is on the next stack, and nobody resumes a G until that
 * is clear. These are the steps, for the calling M; policy/next.c chooses whom they are for:
 *
 *   wf_save_registers, wf_leave_g, wf_begin_run unless the M goes to its own stack, wf_switch */
#ifndef WF_SCHED_SWITCH_H
#define WF_SCHED_SWITCH_H

#include "runtime/arch/vectors.h"
#include "runtime/core/gtable.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/trace/record.h"

static inline void wf_begin_run(struct wf_m *m, struct wf_g *g) {
    wf_store(&g->m, m);
    wf_store(&g->on_cpu, true);
    wf_store(&m->g, g);
    m->count.switches++;
    WF_RECORD(run, m, g, m->run_start);
    if (!g->frame.stack) {
        g->frame.stack = m->spare_stack ? m->spare_stack : wf_gate_stack_get(m->shard);
        m->spare_stack = NULL;
        if (wf_unlikely(!g->context.sp)) wf_context_start_in_gate(&g->context, &g->frame);
    }
}

static inline void wf_give_up_gate_stack(struct wf_m *m, struct wf_g *g) {
    if (wf_unlikely(m->spare_stack)) wf_gate_stack_put(m->shard, m->spare_stack);
    m->spare_stack = g->frame.stack;
    g->frame.stack = NULL;
}

/* Runs on the new stack. */
static inline void wf_finish_switch(struct wf_m *m) {
    struct wf_g *previous = m->previous;
    if (!previous) return;
    m->previous = NULL;
    bool ended = !previous->tid;
    if (ended) wf_give_up_gate_stack(m, previous);
    wf_store_release(&previous->on_cpu, false); /* pairs with the loads before wf_begin_run */
    if (ended) wf_g_discard(m, previous);
}

/* Saving the vectors resets the modes, so it comes first. */
static inline void wf_save_registers(struct wf_g *g) {
    if (g->frame.in_gate) wf_vectors_save(&g->frame);
    wf_context_save_modes(&g->context);
}

/* Returns the G to go on with: `next`, or NULL for the M's own stack. */
static inline struct wf_g *wf_leave_g(struct wf_m *m, struct wf_g *g, struct wf_g *next) {
    /* Two Ms could each wait here for the other's G, so waiting is left to the M's own stack. */
    if (next && wf_unlikely(wf_load_acquire(&next->on_cpu) || wf_load(&next->bound))) {
        m->held = next;
        next = NULL;
    }
    if (!g->frame.in_gate) wf_give_up_gate_stack(m, g);
    m->previous = g;
    if (next) return next;
    wf_store(&m->last_g, g);
    wf_store(&m->g, NULL);
    WF_RECORD(stop, m, m->p);
    return NULL;
}

/* Returns when g next runs, on whichever M. */
static inline void wf_switch(struct wf_m *m, struct wf_g *g, struct wf_g *next) {
    wf_context_switch(&g->context, next ? &next->context : &m->context);
    wf_finish_switch(g->m);
}

/* With hundreds of threads, each one's lines have left the cache by its next turn: stacks lie at
 * the same offset in their pages, so they compete for the same few sets. These fetch them ahead, in
 * two steps, since the record holds the other addresses. Any G that ever existed may be passed. */
static inline void wf_prefetch_record(const struct wf_g *g) {
    for (size_t at = offsetof(struct wf_g, frame.regs.sp); at < sizeof *g; at += WF_CACHE_LINE)
        __builtin_prefetch((const char *)g + at, 1);
}

static inline void wf_prefetch_memory(const struct wf_g *g) {
    const char *sp = wf_load(&g->context.sp);
    if (!sp) sp = (const char *)wf_load(&g->frame.regs.sp) - 5 * WF_CACHE_LINE; /* it is new */
#pragma GCC unroll 8
    for (int line = -1; line < 6; line++) __builtin_prefetch(sp + line * WF_CACHE_LINE, 1);
    __builtin_prefetch(wf_current_frame_in(wf_load(&g->context.tls)));
    __builtin_prefetch((void *)g->context.tls);
}

#endif
