/* Finding the code around a system call in a loaded object. */
#ifndef WF_REWRITE_FUNCTION_H
#define WF_REWRITE_FUNCTION_H

#include "runtime/base/base.h"

struct wf_extent {
    uintptr_t start, end;
};

/* The function that holds the syscall instruction at `site`, from an object's .eh_frame_hdr.
 * False if the table does not cover it. Reads nothing outside `readable`. */
bool wf_function_in_table(const uint8_t *table, struct wf_extent readable, uintptr_t site,
                          struct wf_extent *function);

/* A run of whole instructions in `text` that includes it: its function, or where the table is NULL
 * or does not cover it, what leads up to it. */
bool wf_code_in_text(struct wf_extent text, const uint8_t *table, struct wf_extent readable,
                     uintptr_t site, struct wf_extent *code);

/* The same in this process. False unless it is in the text of a file that ld.so has loaded. */
bool wf_code_around(uintptr_t site, struct wf_extent *code);

#endif
