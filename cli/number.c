#include "cli/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

uint64_t number_whole(struct argp_state *state, const char *option, const char *text, uint64_t min,
                      uint64_t max) {
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    /* strtoull alone would accept "-1" as a large number. */
    if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max)
        argp_error(state, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   option, min, max, text);
    return value;
}

double number_real(struct argp_state *state, const char *option, const char *text, double min,
                   double max) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= min && value <= max))
        argp_error(state, "%s takes a number from %g to %g, not '%s'", option, min, max, text);
    return value;
}
