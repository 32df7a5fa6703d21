/* weft-workload: the plain pthread program behind `weft bench`. It is not linked with weft;
 * weft-api-workload is the same with the library and api.c. */
#include "bench/workloads.h"
#include "cli/bench_protocol.h"
#include "cli/number.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_VIRTUAL_TID = 1 << 22, /* above every pid that the kernel can give */
    MAX_SCALE = 1000,            /* a million parked threads */
};

enum { OPTION_LIST = 256, OPTION_SECONDS, OPTION_SCALE, OPTION_CPUS };

struct options {
    const struct workload *workload;
    double scale;
    bool list;
};

void workload_skip(int code, const char *reason) {
    error(0, code, "skipped: %s", reason);
    exit(EXIT_SKIPPED);
}

static const struct workload *find_workload(const char *name) {
    for (const struct workload *workload = WORKLOADS; workload->name; workload++)
        if (strcmp(workload->name, name) == 0) return workload;
    return NULL;
}

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct options *options = state->input;
    switch (key) {
    case OPTION_LIST: options->list = true; break;
    case OPTION_SECONDS:
        settings.seconds =
            number_real(state, "--seconds", arg, BENCH_MIN_SECONDS, BENCH_MAX_SECONDS);
        break;
    case OPTION_SCALE:
        options->scale = number_real(state, "--scale", arg, BENCH_MIN_SCALE, MAX_SCALE);
        break;
    case OPTION_CPUS: settings.cpus = number_whole(state, "--cpus", arg, 1, CPU_SETSIZE); break;
    case ARGP_KEY_ARG:
        if (options->workload) argp_error(state, "give one workload, not several");
        options->workload = find_workload(arg);
        if (!options->workload) argp_error(state, "no workload is named '%s'", arg);
        if (options->workload && !options->workload->run)
            argp_error(state, "'%s' needs weft-api-workload", arg);
        break;
    case ARGP_KEY_END:
        if (!options->workload && !options->list) argp_error(state, "no workload given");
        break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {.name = "list", .key = OPTION_LIST, .doc = "Describe the workloads"},
            {"seconds", OPTION_SECONDS, "S", .doc = "Measure for S seconds (default 1)"},
            {"scale", OPTION_SCALE, "F", .doc = "Multiply the thread count by F"},
            {"cpus", OPTION_CPUS, "N", .doc = "Size the work for N CPUs (default: those usable)"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "WORKLOAD",
    .doc = "Run one of the workloads of 'weft bench', check its results and print them as JSON.",
};

static json_t *describe_workloads(void) {
    json_t *list = json_array();
    for (const struct workload *w = WORKLOADS; w->name; w++)
        json_array_append_new(list, json_pack("{ss ss ss sb sb sb}", "name", w->name, "summary",
                                              w->summary, "unit", w->unit ? w->unit : "ns",
                                              "overhead", w->overhead, "on_request", w->on_request,
                                              "linked", w->linked));
    return list;
}

static size_t thread_count(const struct workload *workload, double scale) {
    if (workload->sizing == FIXED) return workload->threads;
    size_t base = workload->threads * (workload->sizing == PER_CPU ? settings.cpus : 1);
    size_t scaled = (size_t)((double)base * scale + 0.5);
    return scaled < 2 ? 2 : scaled;
}

static void *store_tid(void *tid) {
    *(pid_t *)tid = gettid();
    return NULL;
}

static bool threads_are_gs(void) {
    pthread_t thread;
    pid_t tid;
    PTHREAD(pthread_create(&thread, NULL, store_tid, &tid));
    PTHREAD(pthread_join(thread, NULL));
    return tid >= FIRST_VIRTUAL_TID;
}

static json_t *run_workload(const struct workload *workload, double scale) {
    program_invocation_name = (char *)workload->name; /* the prefix of error()'s messages */
    settings.threads = thread_count(workload, scale);
    settings.seconds *= 1 + workload->extra_windows;
    workload->run();

    json_t *result = measure_result();
    if (workload->percentile)
        json_object_set(result, "value",
                        json_object_get(json_object_get(result, "latency"), workload->percentile));
    json_object_set_new(result, "threads", json_integer((json_int_t)settings.threads));
    json_object_set_new(result, "on_weft", json_boolean(threads_are_gs()));
    return result;
}

int main(int argc, char **argv) {
    startup_serve_as_child(argc, argv);

    cpu_set_t usable;
    SYSTEM(sched_getaffinity(0, sizeof usable, &usable));
    settings = (struct settings){.seconds = 1, .cpus = CPU_COUNT(&usable)};
    struct options options = {.scale = 1};
    argp_err_exit_status = EXIT_USAGE;
    argp_parse(&ARGP, argc, argv, 0, NULL, &options);

    json_t *output =
        options.list ? describe_workloads() : run_workload(options.workload, options.scale);
    SYSTEM(json_dumpf(output, stdout, JSON_REAL_PRECISION(6)));
    SYSTEM(puts(""));
    SYSTEM(fflush(stdout));
    return EXIT_SUCCESS;
}
