/* The environment that puts a program on weft, or keeps it off. */
#ifndef WEFT_CLI_PRELOAD_H
#define WEFT_CLI_PRELOAD_H

#include <argp.h>

/* The -p option, as an argp child. It sets WEFT_PROCS in this process's environment. */
extern const struct argp_child PRELOAD_OPTIONS[];

/* The library's path, from malloc. Fails if LD_PRELOAD could not carry it. */
char *preload_library(void);

/* Takes any copy of weft out of LD_PRELOAD, keeps the other entries, and adds library if it is not
 * null. It goes last: sanitizers insist on being first, and a wrapper of pthread functions then
 * wraps weft's.
 */
void preload_set(const char *library);

void set_variable(const char *name, const char *value);

#endif
