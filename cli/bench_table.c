#include "cli/bench_table.h"

#include "cli/display.h"

/* A figure's column is its quantity, a space and its spread. */
enum { NAME_WIDTH = 15, QUANTITY_WIDTH = 8, SPREAD_WIDTH = 6, RATIO_WIDTH = 9 };

static const double LEVEL = 1.05; /* figures within 5% of each other count as level */

static bool shown(const struct plan *plan, enum mode mode) {
    return mode != GO || plan->twins;
}

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static void print_bare(enum tone tone, const char *text) {
    display(tone, " %*s%*s", QUANTITY_WIDTH, text, SPREAD_WIDTH, "");
}

void bench_print_heading(const struct plan *plan) {
    printf("Cost of one operation on %d CPU%s: the median of %zu run%s, ~ half their range.\n"
           "pinned is native on one CPU. Above 1x, weft is that many times better.\n\n",
           plan->cpus, plan->cpus == 1 ? "" : "s", plan->runs, plan->runs == 1 ? "" : "s");
    display(HEADING, "%-*s", NAME_WIDTH, "workload");
    for (int mode = 0; mode < MODE_COUNT; mode++)
        if (shown(plan, mode)) print_bare(HEADING, MODE_NAMES[mode]);
    for (int mode = 0; mode < WEFT; mode++) {
        char title[16];
        (void)snprintf(title, sizeof title, "vs %s", MODE_NAMES[mode]);
        if (shown(plan, mode)) display(HEADING, " %*s", RATIO_WIDTH, title);
    }
    printf("\n");
}

static void print_figure(const json_t *figures, const char *unit) {
    struct summary summary = {.median = number(figures, "median"),
                              .min = number(figures, "min"),
                              .max = number(figures, "max")};
    if (!figures)
        print_bare(PLAIN, "-");
    else if (json_object_get(figures, "error"))
        print_bare(BAD, "FAILED");
    else if (json_object_get(figures, "skipped"))
        print_bare(PLAIN, "skipped");
    else
        printf(" %*s", QUANTITY_WIDTH + SPREAD_WIDTH, display_summary(&summary, unit).text);
}

static void print_ratio(const json_t *figures, const json_t *result) {
    double speedup = number(figures, "weft_speedup"), added = number(figures, "weft_minus_this");
    char text[sizeof(struct figure) + 1] = "-";
    enum tone tone = PLAIN;
    if (speedup > 0 && json_is_true(json_object_get(result, "overhead"))) {
        (void)snprintf(text, sizeof text, "%s%s", added < 0 ? "" : "+",
                       display_quantity(added, bench_text(result, "unit")).text);
    } else if (speedup > 0) {
        int decimals = (speedup < 100) + (speedup < 10) + (speedup < 0.1);
        (void)snprintf(text, sizeof text, "%.*fx", decimals, speedup);
        if (speedup > LEVEL) tone = GOOD;
        if (speedup < 1 / LEVEL) tone = BAD;
    }
    display(tone, " %*s", RATIO_WIDTH, text);
}

static void print_percentiles(const struct plan *plan, const json_t *result) {
    const char *percentile;
    json_t *value;
    json_object_foreach(json_object_get(json_object_get(result, MODE_NAMES[NATIVE]), "latency"),
                        percentile, value) {
        printf("  %-*s", NAME_WIDTH - 2, percentile);
        for (int mode = 0; mode < MODE_COUNT; mode++) {
            json_t *latency = json_object_get(json_object_get(result, MODE_NAMES[mode]), "latency");
            struct figure figure = display_quantity(number(latency, percentile), "ns");
            if (shown(plan, mode)) print_bare(PLAIN, latency ? figure.text : "-");
        }
        printf("\n");
    }
}

void bench_print_row(const struct plan *plan, const json_t *result) {
    printf("%-*s", NAME_WIDTH, bench_text(result, "name"));
    for (int mode = 0; mode < MODE_COUNT; mode++)
        if (shown(plan, mode))
            print_figure(json_object_get(result, MODE_NAMES[mode]), bench_text(result, "unit"));
    for (int mode = 0; mode < WEFT; mode++)
        if (shown(plan, mode)) print_ratio(json_object_get(result, MODE_NAMES[mode]), result);
    printf("\n");

    if (!json_is_true(json_object_get(result, "overhead"))) print_percentiles(plan, result);
    json_t *weft = json_object_get(result, MODE_NAMES[WEFT]);
    double traps = number(json_object_get(weft, "counters"), "traps");
    if (traps > 0) display(BAD, "  %.3g SIGSYS traps for each operation\n", traps);
    (void)fflush(stdout); /* rows are the progress when the output is a file; errors show at exit */
}
