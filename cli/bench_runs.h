/* Running one workload of `weft bench` in every mode, in turns, and summarising the runs. */
#ifndef WEFT_CLI_BENCH_RUNS_H
#define WEFT_CLI_BENCH_RUNS_H

#include <jansson.h>
#include <stdbool.h>

enum mode { NATIVE, PINNED, GO, WEFT, MODE_COUNT };

extern const char *const MODE_NAMES[MODE_COUNT];

struct plan {
    char *program, *library;
    char *twins; /* the Go program, or null */
    json_t *twin_list;
    size_t runs;
    double seconds, scale;
    int cpus;
};

/* What a workload program prints for --list. Exits if it prints anything else. */
json_t *bench_list(char *program);

/* Returns the workload's description with, under each mode's name, either its figures, or "error"
 * or "skipped". weft(1) has the layout. progress begins each line of progress.
 */
json_t *bench_measure(const struct plan *plan, json_t *workload, const char *progress);

static inline const char *bench_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

#endif
