/* A run lasts from its event to the next on the same track. An arrow is a pair of flow events: one
 * inside the waker's run, and one at the start of the run that it caused. */
#include "cli/inspect/trace.h"

#include "cli/display.h"
#include "cli/fail.h"
#include "cli/inspect/target.h"
#include "cli/text.h"

#include <stdlib.h>
#include <string.h>

static int by_track_then_time(const void *first, const void *second) {
    const struct wf_event *a = first, *b = second;
    if (a->track != b->track) return a->track < b->track ? -1 : 1;
    return (a->at > b->at) - (a->at < b->at);
}

static struct wf_event *read_events(size_t *count) {
    struct wf_record record;
    target_get(&record, target.view.record, sizeof record);
    size_t slots = (size_t)wf_min(record.handed_out, WF_TRACE_EVENTS);
    struct wf_event *events = allocate(slots + 1, sizeof *events);
    target_get(events, record.events, slots * sizeof *events);
    *count = 0;
    for (size_t i = 0; i < slots; i++)
        if (events[i].at) events[(*count)++] = events[i];
    qsort(events, *count, sizeof *events, by_track_then_time);
    return events;
}

static double microseconds(int64_t ns) {
    return (double)ns / WF_US;
}

static double time_of(int64_t stamp) {
    return microseconds(wf_max(stamp - target.view.woke_at, 0));
}

/* Viewers take thread 0 for the idle task. */
static void add(json_t *event, uint32_t track, FILE *out) {
    json_object_set_new(event, "pid", json_integer(target.pid));
    json_object_set_new(event, "tid", json_integer(track + 1L));
    fputs(",\n", out);
    display_json_part(event, out);
}

static void name_track(uint32_t track, FILE *out) {
    json_t *name = track < WF_FIRST_M_TRACK ? json_sprintf("P%u", track)
                                            : json_sprintf("M %u", track - WF_FIRST_M_TRACK);
    add(json_pack("{ss ss s{so}}", "ph", "M", "name", "thread_name", "args", "name", name), track,
        out);
}

static void add_run(const struct wf_event *event, int64_t end, FILE *out) {
    int64_t start = wf_max(event->at, target.view.woke_at);
    char *name = format("%.*s %d", WF_NAME_SIZE, event->name, event->tid);
    add(json_pack("{ss so sf sf s{si sI}}", "ph", "X", "name", text_to_json(name), "ts",
                  time_of(start), "dur", microseconds(wf_max(end - start, 0)), "args", "thread",
                  event->tid, "delay_ns", (json_int_t)wf_max(event->at - event->ready_at, 0)),
        event->track, out);
    free(name);
}

static json_t *arrow_end(const char *phase, size_t id, int64_t stamp) {
    return json_pack("{ss ss ss ss sI sf}", "ph", phase, "bp", "e", "cat", "wake", "name", "wake",
                     "id", (json_int_t)id, "ts", time_of(stamp));
}

uint64_t trace_write(FILE *out) {
    int64_t now = target_stamp();
    size_t count;
    struct wf_event *events = read_events(&count);
    uint64_t dropped = target_totals().log.dropped;
    unsigned procs;
    target_get(&procs, &target.view.sched->config.procs, sizeof procs);

    /* Without highres-ticks, Chrome's viewer takes a trace in nanoseconds for a coarse one. */
    fputs("{\"displayTimeUnit\": \"ns\", \"metadata\": {\"highres-ticks\": true}", out);
    fputs(", \"otherData\": ", out);
    display_json_part(
        json_pack("{sI sI}", "events", (json_int_t)count, "dropped_events", (json_int_t)dropped),
        out);
    fputs(", \"traceEvents\": [\n", out);
    display_json_part(json_pack("{ss ss si s{ss}}", "ph", "M", "name", "process_name", "pid",
                                target.pid, "args", "name",
                                dropped ? "weft (later events were dropped)" : "weft"),
                      out);
    for (unsigned p = 0; p < procs; p++) name_track(p, out);
    for (size_t i = 0; i < count; i++) {
        const struct wf_event *event = &events[i];
        if (event->track >= WF_FIRST_M_TRACK && (i == 0 || event[-1].track != event->track))
            name_track(event->track, out);
        bool last = i + 1 == count || event[1].track != event->track;
        if (!event->tid || (last && dropped)) continue; /* nothing tells when that run ended */
        add_run(event, last ? now : event[1].at, out);
        if (event->waker_track == WF_NO_TRACK) continue;
        add(arrow_end("s", i, event->ready_at), event->waker_track, out);
        add(arrow_end("f", i, event->at), event->track, out);
    }
    fputs("\n]}\n", out);
    free(events);
    return dropped;
}
