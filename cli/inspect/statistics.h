/* What the scheduler has done since the target started. */
#ifndef WEFT_CLI_INSPECT_STATISTICS_H
#define WEFT_CLI_INSPECT_STATISTICS_H

#include <jansson.h>
#include <stdio.h>

json_t *statistics_read(void);

/* A summary of that document, for people. */
void statistics_print(json_t *statistics, FILE *out);

#endif
