#include "cli/display.h"

#include "cli/fail.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUFFIX_COUNT = 4 };

static const struct scale {
    const char *unit;
    double step;
    const char *suffixes[SUFFIX_COUNT];
} SCALES[] = {
    {"count", 1000, {"", "k", "M", "G"}},
    {"ns", 1000, {" ns", " us", " ms", " s"}},
    {"bytes", 1024, {" B", " KiB", " MiB", " GiB"}},
};

struct figure display_quantity(double value, const char *unit) {
    const struct scale *scale = SCALES;
    for (size_t i = 0; i < sizeof SCALES / sizeof *SCALES; i++)
        if (strcmp(unit, SCALES[i].unit) == 0) scale = &SCALES[i];
    size_t power = 0;
    for (; fabs(value) >= 999.5 && power + 1 < SUFFIX_COUNT; power++) value /= scale->step;

    int decimals = (fabs(value) < 99.95) + (fabs(value) < 9.995);
    if (power == 0 && value == floor(value)) decimals = 0;
    struct figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value,
                   scale->suffixes[power]);
    return figure;
}

struct figure display_summary(const struct summary *summary, const char *unit) {
    double spread = summary->median > 0 ? (summary->max - summary->min) / 2 / summary->median : 0;
    char percent[8] = "";
    if (spread > 0) (void)snprintf(percent, sizeof percent, "~%.0f%%", fmin(100 * spread, 999));
    struct figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.16s %-5s",
                   display_quantity(summary->median, unit).text, percent);
    return figure;
}

bool display_is_terminal(int fd) {
    const char *kind = getenv("TERM");
    return isatty(fd) && kind && strcmp(kind, "dumb") != 0;
}

void display(enum tone tone, const char *format, ...) {
    static const char *const CODES[] = {[HEADING] = "1", [GOOD] = "32", [BAD] = "31"};
    const char *refused = getenv("NO_COLOR");
    bool colour = tone != PLAIN && display_is_terminal(STDOUT_FILENO) && !(refused && *refused);
    if (colour) printf("\033[%sm", CODES[tone]);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    if (colour) printf("\033[m");
}

void display_end_progress(void) {
    if (display_is_terminal(STDERR_FILENO)) dprintf(STDERR_FILENO, "\r\033[K");
}

void display_progress(const char *format, ...) {
    if (!display_is_terminal(STDERR_FILENO)) return;
    display_end_progress();
    va_list arguments;
    va_start(arguments, format);
    vdprintf(STDERR_FILENO, format, arguments);
    va_end(arguments);
}

json_t *summary_to_json(const struct summary *summary) {
    return json_pack("{sf sf sf}", "median", summary->median, "min", summary->min, "max",
                     summary->max);
}

void display_json(const json_t *document, FILE *file) {
    bool written = json_dumpf(document, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0 &&
                   fputc('\n', file) != EOF && fflush(file) == 0;
    fail_if_negative(written ? 0 : -1, "write the JSON");
}

void display_json_part(json_t *part, FILE *file) {
    char *text = json_dumps(part, JSON_REAL_PRECISION(15));
    if (!text) abort();
    fputs(text, file);
    free(text);
    json_decref(part);
}
