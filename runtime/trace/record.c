/* Each M fills slots of the trace that it has taken in advance, so an event needs no atomic. A
 * full trace keeps its beginning. One event marks a switch and the wake-up that led to it. */
#include "runtime/trace/record.h"

#include "runtime/mem/pages.h"

#define SLOTS_AT_A_TIME 64

WF_STATE struct wf_record wf_record;
WF_STATE bool wf_recording;

bool wf_record_start(bool trace, size_t name_offset) {
    size_t size = WF_TRACE_EVENTS * sizeof(struct wf_event);
    if (trace && !(wf_record.events = wf_pages_map(size))) return false;
    if (trace) {
        wf_sys(madvise, wf_record.events, size, MADV_DONTFORK);
        wf_sys(madvise, wf_record.events, size, MADV_POPULATE_WRITE); /* faults would distort it */
    }
    wf_record.name_offset = name_offset;
    wf_store(&wf_recording, true);
    return true;
}

static uint32_t track_of(const struct wf_m *m, const struct wf_p *p) {
    return p ? p->id : WF_FIRST_M_TRACK + (uint32_t)m->tid;
}

static inline struct wf_event *next_slot(struct wf_log *log) {
    if (!wf_record.events) return NULL;
    if (wf_unlikely(log->slot % SLOTS_AT_A_TIME == 0)) {
        uint32_t first = wf_load(&wf_record.handed_out);
        if (first < WF_TRACE_EVENTS) first = wf_add(&wf_record.handed_out, SLOTS_AT_A_TIME);
        if (first >= WF_TRACE_EVENTS) return log->dropped++, NULL;
        log->slot = first;
    }
    return &wf_record.events[log->slot++];
}

static inline void add_run(struct wf_m *m, const struct wf_g *g, int64_t at, int64_t ready_at,
                           uint32_t waker_track) {
    struct wf_event *event = next_slot(&m->log);
    if (!event) return;
    event->ready_at = ready_at;
    event->tid = g->tid;
    event->track = track_of(m, m->p);
    event->waker_track = waker_track;
    __builtin_memcpy(event->name, (const char *)g + wf_record.name_offset, sizeof event->name);
    wf_store_release(&event->at, at); /* a reader that sees the stamp sees the rest */
}

void wf_record_ready(const struct wf_m *waker, struct wf_g *g) {
    wf_store(&g->ready_at, wf_stamp());
    bool on_a_track = waker && waker->g && waker->g != g && (waker->p || waker->dedicated);
    wf_store(&g->waker_track, on_a_track ? track_of(waker, waker->p) : WF_NO_TRACK);
}

void wf_record_run(struct wf_m *m, struct wf_g *g, int64_t at) {
    int64_t ready_at = g->yielded ? g->since : wf_load(&g->ready_at);
    if (!ready_at) ready_at = at;
    if (ready_at > at) at = wf_stamp(); /* it was woken while its M was choosing it */
    m->log.delays[wf_delay_class((uint64_t)wf_max(at - ready_at, 0))]++;
    add_run(m, g, at, ready_at, g->yielded ? WF_NO_TRACK : wf_load(&g->waker_track));
}

void wf_record_move(struct wf_m *m, const struct wf_g *g) {
    if (!g) return;
    int64_t now = wf_stamp();
    add_run(m, g, now, now, WF_NO_TRACK);
}

void wf_record_stop(struct wf_m *self, const struct wf_p *p) {
    struct wf_event *event = next_slot(&self->log);
    if (!event) return;
    event->track = track_of(self, p);
    wf_store_release(&event->at, wf_stamp()); /* as in add_run */
}
