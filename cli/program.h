/* The user's program: whether the dynamic linker will preload into it, and starting it. */
#ifndef WEFT_CLI_PROGRAM_H
#define WEFT_CLI_PROGRAM_H

#include <argp.h>
#include <stdbool.h>

/* The end of an argp parser (ARGP_IN_ORDER) for "[--] PROGRAM [ARG...]". Options after PROGRAM are
 * the program's.
 */
error_t program_parse_command(int key, struct argp_state *state, char ***command);

struct obstacle {
    char *reason; /* from malloc; null if there is no obstacle */
    bool foreign; /* its dynamic linker would try to load the library, and complain */
    const char *remedy;
};

/* Looks name up as execvp does and follows scripts to their interpreters. A program that is
 * missing or cannot be read has no obstacle; starting it tells the rest.
 */
struct obstacle program_obstacle(const char *name);

/* The same, but also for a program that is missing, or that weft would leave to native threads. */
struct obstacle program_diagnose(const char *name);

/* Exits with the obstacle's reason, if it has one. */
void program_refuse(struct obstacle obstacle);

/* Explains the errno value that execvp gave for name, and exits as a shell would. */
_Noreturn void program_failed_to_start(const char *name, int code);

#endif
