/* Numeric option arguments. A bad one is a usage error that names the option and its range. */
#ifndef WEFT_CLI_NUMBER_H
#define WEFT_CLI_NUMBER_H

#include <argp.h>
#include <stdint.h>

enum { EXIT_USAGE = 2 };

uint64_t number_whole(struct argp_state *state, const char *option, const char *text, uint64_t min,
                      uint64_t max);
double number_real(struct argp_state *state, const char *option, const char *text, double min,
                   double max);

#endif
