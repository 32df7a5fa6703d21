/* Order statistics. Timings are skewed and have outliers, so nothing here assumes a bell curve. */
#ifndef WEFT_CLI_STATS_H
#define WEFT_CLI_STATS_H

#include <stddef.h>

#define STATS_WANTED_CONFIDENCE 0.95

struct summary {
    double median, min, max;
    double low, high;  /* an interval for the median of the whole population */
    double confidence; /* the chance that it holds that median: 95% or more from 6 values on */
};

void stats_sort(double *values, size_t count);

/* Interpolates between the two nearest ranks. count is at least 1. */
double stats_quantile(const double *sorted, size_t count, double fraction);

/* Sorts values, of which there are 1 to STATS_MAX_RUNS. */
enum { STATS_MAX_RUNS = 1000 }; /* 2^-1000 is still a normal double */
struct summary stats_summarise(double *values, size_t count);

#endif
