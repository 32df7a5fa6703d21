#include "cli/inspect/statistics.h"

#include "cli/display.h"
#include "cli/inspect/threads.h"

#include <math.h>

static const struct percentile {
    const char *name;
    double fraction;
} PERCENTILES[] = {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}};

/* Each is the top of its class, so at most an eighth too high. */
static json_t *delays_to_json(const uint64_t *classes) {
    uint64_t total = 0;
    for (unsigned i = 0; i < WF_DELAY_CLASSES; i++) total += classes[i];
    json_t *delays = json_pack("{sI}", "samples", (json_int_t)total);
    uint64_t below = 0;
    unsigned class = 0;
    for (size_t i = 0; total && i < wf_count(PERCENTILES); i++) {
        uint64_t rank = (uint64_t)ceil(PERCENTILES[i].fraction * (double)total);
        while (below + classes[class] < rank) below += classes[class ++];
        json_object_set_new(delays, PERCENTILES[i].name,
                            json_integer((json_int_t)wf_delay_floor(class + 1) - 1));
    }
    return delays;
}

static json_t *bindings_to_json(void) {
    struct wf_record record;
    target_get(&record, target.view.record, sizeof record);
    json_t *reasons = json_object();
    for (enum wf_binding reason = WF_UNBOUND + 1; reason <= WF_BOUND_OTHER; reason++)
        if (record.bound[reason])
            json_object_set_new(reasons, binding_name(reason), json_integer(record.bound[reason]));
    return reasons;
}

json_t *statistics_read(void) {
    struct totals totals = target_totals();
    unsigned procs;
    target_get(&procs, &target.view.sched->asked_ps, sizeof procs);
    json_t *statistics = json_pack(
        "{si sb sI sI}", "pid", target.pid, "active", target.awake, "procs", (json_int_t)procs,
        "elapsed_ns", (json_int_t)(target.awake ? target_stamp() - target.view.woke_at : 0));
#define WF_COUNTER(name)                                                                           \
    json_object_set_new(statistics, #name, json_integer((json_int_t)totals.count.name));
#include "runtime/core/counters.def"
#undef WF_COUNTER
    json_object_set_new(statistics, "bound", bindings_to_json());
    json_object_set_new(statistics, "delay_ns", delays_to_json(totals.log.delays));
    return statistics;
}

static json_int_t number_in(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

void statistics_print(json_t *statistics, FILE *out) {
    static const char *const ROWS[][2] = {
        {"Ps", "procs"},           {"Gs", "gs"},         {"Ms", "ms"},
        {"switches", "switches"},  {"steals", "steals"}, {"preemptions", "preemptions"},
        {"hand-offs", "handoffs"}, {"traps", "traps"},   {"bound Gs", "bindings"},
    };
    if (!json_is_true(json_object_get(statistics, "active"))) {
        fprintf(out, "weft: process %d ran no thread as a G, so it has no statistics\n",
                target.pid);
        return;
    }
    fprintf(out, "weft: process %d, %s since its first thread\n", target.pid,
            display_quantity((double)number_in(statistics, "elapsed_ns"), "ns").text);
    for (size_t i = 0; i < wf_count(ROWS); i++)
        fprintf(out, "  %-16s %12lld\n", ROWS[i][0], number_in(statistics, ROWS[i][1]));
    const char *reason;
    json_t *count, *delays = json_object_get(statistics, "delay_ns");
    json_object_foreach(json_object_get(statistics, "bound"), reason, count)
        fprintf(out, "    %-14s %12lld\n", reason, json_integer_value(count));
    fputs("  scheduling delay", out);
    for (size_t i = 0; i < wf_count(PERCENTILES); i++)
        fprintf(out, "%s %s %s", i ? "," : ":", PERCENTILES[i].name,
                display_quantity((double)number_in(delays, PERCENTILES[i].name), "ns").text);
    fputc('\n', out);
}
