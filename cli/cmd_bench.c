/* weft bench: times the workloads of one plain pthread program natively and under weft. */
#include "cli/bench_protocol.h"
#include "cli/bench_table.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/fail.h"
#include "cli/locate.h"
#include "cli/number.h"
#include "cli/preload.h"

#include <error.h>
#include <regex.h>
#include <sched.h>
#include <stdlib.h>

/* With these, all the workloads together take a little over a minute. */
enum { DEFAULT_RUNS = 3 };
static const double DEFAULT_SECONDS = 0.15;

enum { MAX_SCALE = 10 }; /* more would use up a host's process ids in the native runs */
enum { OPTION_LIST = 256, OPTION_ONLY, OPTION_JSON, OPTION_SECONDS, OPTION_SCALE, OPTION_GO };

struct options {
    struct plan plan;
    bool list, json;
    const char *json_path, *only;
};

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct options *options = state->input;
    struct plan *plan = &options->plan;
    switch (key) {
    case 'n': plan->runs = number_whole(state, "--runs", arg, 1, STATS_MAX_RUNS); break;
    case OPTION_SECONDS:
        plan->seconds = number_real(state, "--seconds", arg, BENCH_MIN_SECONDS, BENCH_MAX_SECONDS);
        break;
    case OPTION_SCALE:
        plan->scale = number_real(state, "--scale", arg, BENCH_MIN_SCALE, MAX_SCALE);
        break;
    case OPTION_GO: plan->twins = arg; break;
    case OPTION_LIST: options->list = true; break;
    case OPTION_ONLY: options->only = arg; break;
    case OPTION_JSON:
        options->json = true;
        options->json_path = arg;
        break;
    case ARGP_KEY_ARG:
        argp_error(state, "unexpected argument '%s'; --only chooses workloads", arg);
        break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"list", OPTION_LIST, .doc = "Describe the workloads instead of running them"},
            {"only", OPTION_ONLY, "REGEX", .doc = "Choose the workloads whose names match REGEX"},
            {"runs", 'n', "RUNS", .doc = "Make RUNS runs in each mode (default 3)"},
            {"seconds", OPTION_SECONDS, "S", .doc = "Measure S seconds of each run (default 0.15)"},
            {"scale", OPTION_SCALE, "F", .doc = "Multiply the thread counts by F, 0.01 to 10"},
            {"go", OPTION_GO, "PROGRAM", .doc = "Also run the Go twins in PROGRAM"},
            {"json", OPTION_JSON, "FILE", OPTION_ARG_OPTIONAL,
             .doc = "Print JSON instead of the table, or write it to FILE as well"},
            {0},
        },
    .parser = parse_option,
    .doc = "Time thread operations in turns natively, natively on one CPU, and under weft.",
    .children = PRELOAD_OPTIONS,
};

static json_t *choose_workloads(const struct options *options) {
    regex_t pattern;
    int code = regcomp(&pattern, options->only ? options->only : "", REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char reason[128];
        regerror(code, &pattern, reason, sizeof reason);
        fail(EXIT_USAGE, 0, "--only '%s': %s", options->only, reason);
    }
    json_t *all = bench_list(options->plan.program), *chosen = json_array(), *workload;
    size_t i;
    json_array_foreach(all, i, workload) {
        bool left_out = json_is_true(json_object_get(workload, "on_request")) && !options->only &&
                        !options->list;
        if (!left_out && regexec(&pattern, bench_text(workload, "name"), 0, NULL, 0) == 0)
            json_array_append(chosen, workload);
    }
    if (json_array_size(chosen) == 0)
        fail(EXIT_USAGE, 0, "no workload matches '%s'; --list names them", options->only);
    json_decref(all);
    regfree(&pattern);
    return chosen;
}

static void print_list(const json_t *workloads) {
    size_t i;
    json_t *workload;
    json_array_foreach(workloads, i, workload) {
        printf("%-16s %s%s\n", bench_text(workload, "name"), bench_text(workload, "summary"),
               json_is_true(json_object_get(workload, "on_request")) ? " (needs --only)" : "");
    }
}

static int usable_cpus(void) {
    cpu_set_t usable;
    fail_if_negative(sched_getaffinity(0, sizeof usable, &usable), "count the CPUs");
    return CPU_COUNT(&usable);
}

/* Returns whether there were any. */
static bool report_errors(const json_t *result) {
    bool any = false;
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const char *problem = bench_text(json_object_get(result, MODE_NAMES[mode]), "error");
        if (!problem) continue;
        error(0, 0, "%s failed (%s): %s", bench_text(result, "name"), MODE_NAMES[mode], problem);
        any = true;
    }
    return any;
}

/* Appends to results. Returns whether every run succeeded. */
static bool measure_all(const struct plan *plan, json_t *workloads, bool table, json_t *results) {
    bool succeeded = true;
    size_t i;
    json_t *workload;
    if (table) bench_print_heading(plan);
    json_array_foreach(workloads, i, workload) {
        char *progress =
            format("[%zu/%zu] %s", i + 1, json_array_size(workloads), bench_text(workload, "name"));
        json_t *result = bench_measure(plan, workload, progress);
        free(progress);
        if (table) bench_print_row(plan, result);
        if (report_errors(result)) succeeded = false;
        json_array_append_new(results, result);
    }
    return succeeded;
}

static FILE *open_json(const struct options *options) {
    if (!options->json) return NULL;
    FILE *file = options->json_path ? fopen(options->json_path, "we") : stdout;
    if (!file) fail(EXIT_OWN_FAILURE, errno, "cannot write '%s'", options->json_path);
    return file;
}

int cmd_bench(int argc, char **argv) {
    static struct options options;
    struct plan *plan = &options.plan;
    *plan = (struct plan){
        .runs = DEFAULT_RUNS, .seconds = DEFAULT_SECONDS, .scale = 1, .cpus = usable_cpus()};
    argp_parse(&ARGP, argc, argv, 0, NULL, &options);
    plan->program = locate_workload_program();
    json_t *workloads = choose_workloads(&options);
    if (!options.list) plan->library = preload_library();
    if (plan->twins) plan->twin_list = bench_list(plan->twins);
    FILE *json = open_json(&options);
    bool table = json != stdout;

    if (options.list) {
        if (table) print_list(workloads);
        if (json) display_json(workloads, json);
        return EXIT_SUCCESS;
    }
    json_t *results = json_array();
    bool succeeded = measure_all(plan, workloads, table, results);
    if (json)
        display_json(json_pack("{ss si si sf sf so}", "version", PACKAGE_VERSION, "cpus",
                               plan->cpus, "runs", (int)plan->runs, "seconds", plan->seconds,
                               "scale", plan->scale, "workloads", results),
                     json);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
