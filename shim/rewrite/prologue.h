/* Moving the first instructions of a function, to make room there for a jump. This file only
 * computes. */
#ifndef WF_REWRITE_PROLOGUE_H
#define WF_REWRITE_PROLOGUE_H

#include "runtime/base/base.h"

#define WF_PROLOGUE_BYTES 48

struct wf_prologue {
    uintptr_t at;                     /* where the jump goes */
    size_t size;                      /* of the instructions that it replaces */
    uint8_t jump[WF_PROLOGUE_BYTES];  /* what takes their place */
    uint8_t moved[WF_PROLOGUE_BYTES]; /* what does their work, and then goes on in the function */
};

/* Plans for `function` to lead to `replacement`, with `moved` running at `room`. False if the
 * instructions cannot be moved, as when a debugger has a breakpoint among them. */
bool wf_prologue_plan(struct wf_prologue *plan, uintptr_t function, uintptr_t replacement,
                      uintptr_t room);

#endif
