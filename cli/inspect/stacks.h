/* Printing threads with their stacks, and the cycles among them. */
#ifndef WEFT_CLI_INSPECT_STACKS_H
#define WEFT_CLI_INSPECT_STACKS_H

#include "cli/inspect/threads.h"

#include <stdio.h>

/* Reads every thread and unwinds it. */
struct threads stacks_read(void);

/* Threads that do the same with the same stack are printed once. */
void stacks_print(const struct threads *threads, FILE *out);
void stacks_print_json(const struct threads *threads, FILE *out);

/* Prints every cycle of untimed waits, a line to each thread. */
void stacks_print_cycles(const struct threads *threads, FILE *out);

/* Unwinds and prints only the cycle that holds this thread. */
void stacks_print_cycle_of(struct threads *threads, int tid, FILE *out);

#endif
