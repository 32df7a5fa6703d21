/* Names for addresses in the target. */
#ifndef WEFT_CLI_INSPECT_SYMBOLS_H
#define WEFT_CLI_INSPECT_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Any of the strings may be null. */
struct frame {
    const char *function, *file;
    int line;
};

struct place {
    uintptr_t pc;
    const char *module; /* null in generated code */
    bool in_weft;
    struct frame *frames; /* inlined functions first; there is at least one */
    size_t count;
};

/* The result lasts as long as the command. */
const struct place *symbols_place(uintptr_t pc);

/* The object that holds `pc`: its extent, and the address of its .eh_frame_hdr or else 0. */
struct object {
    uintptr_t start, end, frame_index;
};
struct object symbols_object(uintptr_t pc);

/* "name" or "name+8" for an address inside a static variable, from malloc, or null. */
char *symbols_variable(uintptr_t address);

#endif
