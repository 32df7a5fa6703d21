/* The target's trace, in the Chrome trace event format. */
#ifndef WEFT_CLI_INSPECT_TRACE_H
#define WEFT_CLI_INSPECT_TRACE_H

#include <stdint.h>
#include <stdio.h>

/* Returns how many events the target had to drop. */
uint64_t trace_write(FILE *out);

#endif
