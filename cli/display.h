/* Figures, colour and progress for people; JSON for programs. */
#ifndef WEFT_CLI_DISPLAY_H
#define WEFT_CLI_DISPLAY_H

#include "cli/stats.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Returned by value, so that several can go into one printf. */
struct figure {
    char text[32];
};

/* Three digits and a suffix that suits the size. unit is "ns", "bytes" or "count". */
struct figure display_quantity(double value, const char *unit);

/* The median, and any spread as half the range over it: "8.12 us ~3%". */
struct figure display_summary(const struct summary *summary, const char *unit);

bool display_is_terminal(int fd);

enum tone { PLAIN, HEADING, GOOD, BAD };

/* printf, in colour if standard output is a terminal that wants it. */
void display(enum tone tone, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Shows one line of progress if standard error is a terminal, until the next call of either. */
void display_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
void display_end_progress(void);

json_t *summary_to_json(const struct summary *summary);
void display_json(const json_t *document, FILE *file);

/* Writes it on one line and releases it. The caller checks the file for errors. */
void display_json_part(json_t *part, FILE *file);

#endif
