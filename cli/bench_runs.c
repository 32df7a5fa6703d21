#include "cli/bench_runs.h"

#include "cli/bench_protocol.h"
#include "cli/child.h"
#include "cli/display.h"
#include "cli/fail.h"
#include "cli/locate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* A run that takes this long, plus so many times its window, has hung. */
enum { TIMEOUT_S = 60, TIMEOUT_WINDOWS = 10 };

const char *const MODE_NAMES[MODE_COUNT] = {"native", "pinned", "go", "weft"};

/* Returns what the child printed, or null if it failed or that was not JSON. */
static json_t *run_for_json(struct child child, struct outcome *outcome) {
    child.input = "/dev/null";
    child.output = child_capture();
    *outcome = child_run(&child);
    json_t *printed = outcome->status == 0 ? json_loadf(child.output, 0, NULL) : NULL;
    (void)fclose(child.output);
    return printed;
}

json_t *bench_list(char *program) {
    struct outcome outcome;
    json_t *list = run_for_json(
        (struct child){.command = (char *[]){program, "--list", NULL}, .timeout_s = TIMEOUT_S},
        &outcome);
    if (!bench_text(json_array_get(list, 0), "name"))
        fail(EXIT_OWN_FAILURE, 0, "'%s --list' did not list any workloads", program);
    return list;
}

static bool has_twin(const struct plan *plan, const json_t *workload) {
    size_t i;
    json_t *twin;
    json_array_foreach(plan->twin_list, i, twin) {
        if (json_equal(json_object_get(twin, "name"), json_object_get(workload, "name")))
            return true;
    }
    return false;
}

static bool is_linked(const json_t *workload) {
    return json_is_true(json_object_get(workload, "linked"));
}

/* Returns null if the run gave a figure that can be trusted. */
static json_t *find_problem(enum mode mode, const struct outcome *outcome, const json_t *printed) {
    if (outcome->status == W_EXITCODE(EXIT_SKIPPED, 0)) return json_pack("{sb}", "skipped", true);
    if (outcome->status != 0) {
        char *end = child_describe_end(outcome);
        json_t *problem = json_pack("{ss}", "error", end);
        free(end);
        return problem;
    }
    if (!json_is_number(json_object_get(printed, "value")))
        return json_pack("{ss}", "error", "it printed no figure");
    if (json_is_true(json_object_get(printed, "on_weft")) != (mode == WEFT))
        return json_pack("{ss}", "error",
                         mode == WEFT ? "its threads were native" : "its threads were not native");
    return NULL;
}

/* Adds one run's result to runs and returns null, or returns the problem. */
static json_t *run_once(const struct plan *plan, enum mode mode, const json_t *workload,
                        json_t *runs) {
    const char *name = bench_text(workload, "name");
    char *linked = is_linked(workload) ? locate_api_workload_program() : NULL;
    char *program = mode == GO ? plan->twins : linked ? linked : plan->program;
    char *arguments[] = {format("--seconds=%g", plan->seconds), format("--scale=%g", plan->scale),
                         format("--cpus=%d", plan->cpus), format("%s", name)};
    struct child child = {
        .command =
            (char *[]){program, arguments[0], arguments[1], arguments[2], arguments[3], NULL},
        .library = mode == WEFT ? plan->library : NULL,
        .pinned = mode == PINNED,
        .timeout_s = TIMEOUT_S + TIMEOUT_WINDOWS * plan->seconds,
    };
    struct outcome outcome;
    json_t *printed = run_for_json(child, &outcome);
    json_t *problem = find_problem(mode, &outcome, printed);
    if (!problem) json_array_append(runs, printed);
    json_decref(printed);
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++) free(arguments[i]);
    free(linked);
    return problem;
}

/* Summarises one number over the runs. It is at the top level if section is null. */
static struct summary across_runs(const json_t *runs, const char *section, const char *key) {
    double values[STATS_MAX_RUNS];
    size_t i;
    json_t *run;
    json_array_foreach(runs, i, run) {
        json_t *holder = section ? json_object_get(run, section) : run;
        values[i] = json_number_value(json_object_get(holder, key));
    }
    return stats_summarise(values, json_array_size(runs));
}

/* Each section becomes its medians, but counters their maxima: one run that traps must show. */
static json_t *summarise(const json_t *runs) {
    struct summary value = across_runs(runs, NULL, "value");
    json_t *figures = summary_to_json(&value), *first = json_array_get(runs, 0), *section, *number;
    json_object_set(figures, "threads", json_object_get(first, "threads"));
    const char *name, *key;
    json_object_foreach(first, name, section) {
        json_object_foreach(section, key, number) {
            struct summary summary = across_runs(runs, name, key);
            double figure = strcmp(name, "counters") == 0 ? summary.max : summary.median;
            json_t *update = json_pack("{s{sf}}", name, key, figure);
            json_object_update_recursive(figures, update);
            json_decref(update);
        }
    }
    return figures;
}

static void relate_to_weft(json_t *figures, const json_t *weft) {
    json_t *theirs = json_object_get(figures, "median"), *ours = json_object_get(weft, "median");
    if (!theirs || !ours) return;
    double other = json_number_value(theirs), own = json_number_value(ours);
    json_object_set_new(figures, "weft_minus_this", json_real(own - other));
    if (own > 0) json_object_set_new(figures, "weft_speedup", json_real(other / own));
}

json_t *bench_measure(const struct plan *plan, json_t *workload, const char *progress) {
    json_t *result = json_copy(workload), *runs[MODE_COUNT];
    for (int mode = 0; mode < MODE_COUNT; mode++) runs[mode] = json_array();

    for (size_t run = 0; run < plan->runs; run++) {
        for (int mode = 0; mode < MODE_COUNT; mode++) {
            if (json_object_get(result, MODE_NAMES[mode])) continue; /* it had a problem */
            if (mode == GO && !has_twin(plan, workload)) continue;
            if ((mode == NATIVE || mode == PINNED) && is_linked(workload)) continue;
            display_progress("%s, run %zu of %zu, %s ", progress, run + 1, plan->runs,
                             MODE_NAMES[mode]);
            json_t *problem = run_once(plan, mode, workload, runs[mode]);
            if (problem) json_object_set_new(result, MODE_NAMES[mode], problem);
        }
    }
    display_end_progress();

    for (int mode = 0; mode < MODE_COUNT; mode++) {
        if (json_array_size(runs[mode]) == plan->runs)
            json_object_set_new(result, MODE_NAMES[mode], summarise(runs[mode]));
        json_decref(runs[mode]);
    }
    for (int mode = 0; mode < WEFT; mode++)
        relate_to_weft(json_object_get(result, MODE_NAMES[mode]),
                       json_object_get(result, MODE_NAMES[WEFT]));
    return result;
}
