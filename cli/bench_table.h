/* The table that `weft bench` prints, a row at a time. */
#ifndef WEFT_CLI_BENCH_TABLE_H
#define WEFT_CLI_BENCH_TABLE_H

#include "cli/bench_runs.h"

void bench_print_heading(const struct plan *plan);

/* result comes from bench_measure. */
void bench_print_row(const struct plan *plan, const json_t *result);

#endif
