#include "cli/stats.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void stats_sort(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
}

double stats_quantile(const double *sorted, size_t count, double fraction) {
    double rank = fraction * (double)(count - 1);
    size_t below = (size_t)rank;
    if (below + 1 == count) return sorted[below];
    return sorted[below] + (rank - (double)below) * (sorted[below + 1] - sorted[below]);
}

/* The sign test's interval. Each value falls below the true median with probability 1/2, so the
 * range left after trimming k values from each end misses it with probability
 * 2 P(Binomial(count, 1/2) <= k). Trim as many as the wanted confidence allows.
 */
struct summary stats_summarise(double *values, size_t count) {
    stats_sort(values, count);
    size_t trimmed = 0;
    double term = ldexp(1, -(int)count), tail = term;
    for (;;) {
        term *= (double)(count - trimmed) / (double)(trimmed + 1);
        if (1 - 2 * (tail + term) < STATS_WANTED_CONFIDENCE) break;
        tail += term;
        trimmed++;
    }
    return (struct summary){
        .median = stats_quantile(values, count, 0.5),
        .min = values[0],
        .max = values[count - 1],
        .low = values[trimmed],
        .high = values[count - 1 - trimmed],
        .confidence = 1 - 2 * tail,
    };
}
