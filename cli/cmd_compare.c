/* weft compare: does weft help this program?
 *
 * Runs come in pairs, one native and one under weft, and the pairs take turns at which goes first.
 * Ratios are taken within a pair, so that a drift in the machine's speed cancels out.
 */
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/fail.h"
#include "cli/number.h"
#include "cli/preload.h"
#include "cli/program.h"

#include <error.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_RUNS = 6 }; /* the fewest that give a 95% interval */
enum { OPTION_JSON = 256 };
enum side { NATIVE, WEFT, SIDE_COUNT };

static const char *const SIDE_NAMES[] = {"native", "weft"};

static const struct metric {
    const char *label, *key, *unit;
    size_t offset;
} METRICS[] = {
    {"wall time", "wall_ns", "ns", offsetof(struct outcome, wall_ns)},
    {"CPU time", "cpu_ns", "ns", offsetof(struct outcome, cpu_ns)},
    {"context switches", "context_switches", "count", offsetof(struct outcome, context_switches)},
    {"peak kernel threads", "peak_threads", "count", offsetof(struct outcome, peak_threads)},
    {"peak memory", "peak_bytes", "bytes", offsetof(struct outcome, peak_bytes)},
};
enum { METRIC_COUNT = sizeof METRICS / sizeof *METRICS };

/* How one thing that a run leaves behind relates to the first native run's. */
enum agreement { SAME, DIFFERS, VARIES };

static const char *const AGREEMENT_KEYS[] = {"same", "differs", "varies"};
static const char *const AGREEMENT_TEXTS[] = {"the same", "DIFFERENT under weft",
                                              "not comparable, as native runs differ too"};

struct comparison {
    char **command;
    size_t runs;
    bool json;
    const char *library, *input;
    FILE *first_output;
    struct outcome first, outcomes[SIDE_COUNT][STATS_MAX_RUNS];
    enum agreement output, status;
};

struct row {
    struct summary sides[SIDE_COUNT], ratio;
};

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct comparison *comparison = state->input;
    switch (key) {
    case 'n': comparison->runs = number_whole(state, "--runs", arg, 1, STATS_MAX_RUNS); break;
    case OPTION_JSON: comparison->json = true; break;
    default: return program_parse_command(key, state, &comparison->command);
    }
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"runs", 'n', "RUNS", .doc = "Time RUNS runs each way (default 6)"},
            {"json", OPTION_JSON, .doc = "Print JSON instead of a table"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[--] PROGRAM [ARG...]",
    .doc = "Run PROGRAM in turns natively and under weft, and compare its costs and its output."
           "\vA file on standard input is given to every run. The exit status is 1 if the output "
           "or PROGRAM's exit status differs under weft.",
    .children = PRELOAD_OPTIONS,
};

/* Reading a pipe to its end could take for ever, so only a file is given to the runs. */
static const char *replayable_input(void) {
    struct stat input;
    if (fstat(STDIN_FILENO, &input) < 0) return "/dev/null";
    if (S_ISREG(input.st_mode)) return "/proc/self/fd/0";
    if (S_ISFIFO(input.st_mode))
        error(0, 0, "a pipe cannot be replayed, so the runs get no input; redirect a file instead");
    return "/dev/null";
}

static bool same_contents(FILE *left, FILE *right) {
    rewind(left);
    char a[BUFSIZ], b[BUFSIZ];
    for (;;) {
        size_t length = fread(a, 1, sizeof a, left);
        if (fread(b, 1, sizeof b, right) != length || memcmp(a, b, length) != 0) return false;
        if (length == 0) return true;
    }
}

static void show_errors(const char *which, const struct outcome *outcome, FILE *errors) {
    char *end = child_describe_end(outcome);
    display_end_progress();
    error(0, 0, "a %s run ended with %s", which, end);
    free(end);
    char block[BUFSIZ];
    for (size_t length; (length = fread(block, 1, sizeof block, errors));)
        (void)fwrite(block, 1, length, stderr);
}

static struct child prepare(const struct comparison *comparison, enum side side) {
    return (struct child){.command = comparison->command,
                          .library = side == WEFT ? comparison->library : NULL,
                          .count_threads = true,
                          .input = comparison->input,
                          .output = child_capture(),
                          .errors = child_capture()};
}

/* This run is not timed. It fills the caches and gives the results that the others must match. */
static void run_first(struct comparison *comparison) {
    struct child child = prepare(comparison, NATIVE);
    comparison->first = child_run(&child);
    comparison->first_output = child.output;
    if (comparison->first.status != 0)
        show_errors(SIDE_NAMES[NATIVE], &comparison->first, child.errors);
    (void)fclose(child.errors);
}

static void note_difference(enum agreement *agreement, enum side side) {
    if (*agreement != VARIES) *agreement = side == NATIVE ? VARIES : DIFFERS;
}

static void run_timed(struct comparison *comparison, enum side side, size_t run) {
    display_progress("run %zu of %zu, %s ", run + 1, comparison->runs, SIDE_NAMES[side]);
    struct child child = prepare(comparison, side);
    struct outcome outcome = comparison->outcomes[side][run] = child_run(&child);
    if (!same_contents(comparison->first_output, child.output))
        note_difference(&comparison->output, side);
    if (outcome.status != comparison->first.status) {
        if (comparison->status == SAME) show_errors(SIDE_NAMES[side], &outcome, child.errors);
        note_difference(&comparison->status, side);
    }
    (void)fclose(child.output);
    (void)fclose(child.errors);
}

static struct row summarise(const struct comparison *comparison, const struct metric *metric) {
    double values[SIDE_COUNT][STATS_MAX_RUNS], ratios[STATS_MAX_RUNS];
    for (size_t run = 0; run < comparison->runs; run++) {
        for (int side = 0; side < SIDE_COUNT; side++)
            memcpy(&values[side][run], (char *)&comparison->outcomes[side][run] + metric->offset,
                   sizeof(double));
        /* A count can be zero; one of any unit is too small to matter. */
        ratios[run] = fmax(values[WEFT][run], 1) / fmax(values[NATIVE][run], 1);
    }
    return (struct row){
        .sides = {stats_summarise(values[NATIVE], comparison->runs),
                  stats_summarise(values[WEFT], comparison->runs)},
        .ratio = stats_summarise(ratios, comparison->runs),
    };
}

static enum tone judge(const struct summary *ratio) {
    if (ratio->confidence < STATS_WANTED_CONFIDENCE) return PLAIN;
    if (ratio->high < 1) return GOOD;
    return ratio->low > 1 ? BAD : PLAIN;
}

static bool results_differ(const struct comparison *comparison) {
    return comparison->output == DIFFERS || comparison->status == DIFFERS;
}

static void print_verdict(const struct comparison *comparison, const struct summary *wall) {
    enum tone tone = judge(wall);
    if (results_differ(comparison))
        display(BAD, "The results differ, so the times may not be of the same work.\n");
    else if (wall->confidence < STATS_WANTED_CONFIDENCE)
        printf("It takes %d runs or more to tell a difference from noise.\n", DEFAULT_RUNS);
    else if (tone == GOOD)
        display(tone, "It runs %.2f times as fast under weft.\n", 1 / wall->median);
    else if (tone == BAD)
        display(tone, "It takes %.2f times as long under weft.\n", wall->median);
    else
        printf("The difference in wall time is within the noise.\n");
}

static void print_agreement(const char *label, enum agreement agreement) {
    printf("%-20s ", label);
    display(agreement == DIFFERS ? BAD : PLAIN, "%s\n", AGREEMENT_TEXTS[agreement]);
}

static void print_table(const struct comparison *comparison, const struct row *rows) {
    display(HEADING, "%-20s %9s       %9s       %11s  %.0f%% interval\n", "", SIDE_NAMES[NATIVE],
            SIDE_NAMES[WEFT], "weft/native", floor(100 * rows->ratio.confidence));
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        const struct row *row = &rows[i];
        printf("%-20s %15s %15s ", METRICS[i].label,
               display_summary(&row->sides[NATIVE], METRICS[i].unit).text,
               display_summary(&row->sides[WEFT], METRICS[i].unit).text);
        display(judge(&row->ratio), "%#11.3g", row->ratio.median);
        printf("  %#.3g to %#.3g\n", row->ratio.low, row->ratio.high);
    }
    print_agreement("output", comparison->output);
    print_agreement("exit status", comparison->status);
    printf("\n");
    print_verdict(comparison, &rows->ratio);
}

static void print_json(const struct comparison *comparison, const struct row *rows) {
    json_t *document = json_pack("{si ss ss}", "runs", (int)comparison->runs, "output",
                                 AGREEMENT_KEYS[comparison->output], "exit_status",
                                 AGREEMENT_KEYS[comparison->status]);
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        const struct summary *ratio = &rows[i].ratio;
        json_object_set_new(document, METRICS[i].key,
                            json_pack("{so so s{sf sf sf sf}}", SIDE_NAMES[NATIVE],
                                      summary_to_json(&rows[i].sides[NATIVE]), SIDE_NAMES[WEFT],
                                      summary_to_json(&rows[i].sides[WEFT]), "ratio", "median",
                                      ratio->median, "low", ratio->low, "high", ratio->high,
                                      "confidence", ratio->confidence));
    }
    display_json(document, stdout);
    json_decref(document);
}

int cmd_compare(int argc, char **argv) {
    static struct comparison comparison;
    comparison.runs = DEFAULT_RUNS;
    argp_parse(&ARGP, argc, argv, ARGP_IN_ORDER, NULL, &comparison);
    comparison.library = preload_library();
    program_refuse(program_obstacle(comparison.command[0]));
    comparison.input = replayable_input();

    run_first(&comparison);
    for (size_t run = 0; run < comparison.runs; run++) {
        run_timed(&comparison, run % 2 ? NATIVE : WEFT, run);
        run_timed(&comparison, run % 2 ? WEFT : NATIVE, run);
    }
    display_end_progress();

    struct row rows[METRIC_COUNT];
    for (size_t i = 0; i < METRIC_COUNT; i++) rows[i] = summarise(&comparison, &METRICS[i]);
    if (comparison.json)
        print_json(&comparison, rows);
    else
        print_table(&comparison, rows);
    return results_differ(&comparison) ? EXIT_FAILURE : EXIT_SUCCESS;
}
