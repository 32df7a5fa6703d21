/* What the scheduler writes down for the tools.
 *
 * A G always says what it waits for, in one word. Scheduling delays and the trace are kept only on
 * request; otherwise each hook costs one branch on `wf_recording`. */
#ifndef WF_TRACE_RECORD_H
#define WF_TRACE_RECORD_H

#include "runtime/core/types.h"

enum wf_wait_kind {
#define WF_WAIT_KIND(name, text) WF_FOR_##name,
#include "runtime/trace/wait_kinds.def"
#undef WF_WAIT_KIND
    WF_WAIT_KINDS
};

#define WF_WAIT_KIND_SHIFT 56
#define WF_WAIT_KEY_MASK ((1UL << WF_WAIT_KIND_SHIFT) - 1)

static inline void wf_label_wait(struct wf_g *g, uintptr_t key, enum wf_wait_kind kind) {
    wf_store(&g->wait, key | (uint64_t)kind << WF_WAIT_KIND_SHIFT);
}

/* The wait that g->wait names has moved to another key. */
static inline void wf_rekey_wait(struct wf_g *g, uintptr_t key) {
    if ((wf_load(&g->wait) & WF_WAIT_KEY_MASK) != key) wf_label_wait(g, key, WF_FOR_WORD);
}

/* A track is a P's id, or for an M without a P, WF_FIRST_M_TRACK plus the M's tid. */
#define WF_FIRST_M_TRACK 1024
#define WF_NO_TRACK UINT32_MAX
#define WF_TRACE_EVENTS (1U << 18) /* 12 MiB, and as much JSON as a viewer opens with ease */
#define WF_NAME_SIZE 16

/* From `at` on, the track runs the G with this tid, or none if that is 0. */
struct wf_event {
    int64_t at;       /* a stamp; 0 in a slot that was never filled */
    int64_t ready_at; /* the stamp at which the G became runnable */
    int tid;
    uint32_t track, waker_track;
    char name[WF_NAME_SIZE];
};

struct wf_record {
    struct wf_event *events; /* NULL unless tracing; no writes after start-up */
    size_t name_offset;      /* of a G's name; no writes after start-up */
    /* Atomic. */
    uint32_t handed_out WF_OWN_LINE;    /* slots given to Ms; may pass WF_TRACE_EVENTS */
    uint32_t bound[WF_BOUND_OTHER + 1]; /* Gs ever bound, by their latest reason */
};
extern struct wf_record wf_record;
extern WF_NEAR bool wf_recording; /* atomic */

/* Before any other G exists. False if there is no memory for the trace. */
bool wf_record_start(bool trace, size_t name_offset);

void wf_record_ready(const struct wf_m *waker, struct wf_g *g);
void wf_record_run(struct wf_m *m, struct wf_g *g, int64_t at);

/* `g` goes on running, but on another track. */
void wf_record_move(struct wf_m *m, const struct wf_g *g);

/* `p` is NULL for the track of `self`. */
void wf_record_stop(struct wf_m *self, const struct wf_p *p);

/* WF_RECORD(stop, m, p) */
#define WF_RECORD(what, ...)                                                                       \
    (wf_unlikely(wf_load(&wf_recording)) ? wf_record_##what(__VA_ARGS__) : (void)0)

static inline void wf_record_binding(enum wf_binding from, enum wf_binding to) {
    if (from) wf_add(&wf_record.bound[from], -1);
    wf_add(&wf_record.bound[to], 1);
}

/* Delays are counted in classes, eight to each power of two. */
static inline unsigned wf_delay_class(uint64_t ns) {
    if (ns < 8) return (unsigned)ns;
    unsigned shift = 60 - (unsigned)__builtin_clzl(ns);
    return (unsigned)wf_min(8L * shift + (int64_t)(ns >> shift), WF_DELAY_CLASSES - 1);
}

/* The shortest delay in a class. */
static inline uint64_t wf_delay_floor(unsigned class) {
    return class < 8 ? class : (8UL + class % 8) << (class / 8 - 1);
}

#endif
