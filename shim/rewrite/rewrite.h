/* Rewriting the system calls of the running process, each function when it has trapped twice. */
#ifndef WF_REWRITE_REWRITE_H
#define WF_REWRITE_REWRITE_H

#include "runtime/core/types.h"

/* Has Zydis bind its own imports, which must not happen on a gate stack. */
void wf_rewrite_init(void);

/* The syscall instruction at `site` has trapped. Called in the gate. */
void wf_rewrite_note_trap(struct wf_g *g, uintptr_t site);

/* The address in the original code that stands for `pc`, which may be in a trampoline. */
uintptr_t wf_original_pc(uintptr_t pc);

/* Keeps text from being half-rewritten, for a fork. Parent and child both resume. */
void wf_rewrite_pause(void);
void wf_rewrite_resume(void);

#endif
