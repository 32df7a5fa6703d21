/* A jump at the start of one of libc's functions.
 *
 * It stays for good, and the function is reached through a copy of the instructions that the jump
 * replaced. Taking it out would need writable text at a time when the program may have forbidden
 * that, or used up its memory. */
#ifndef WF_START_HOOK_H
#define WF_START_HOOK_H

/* Makes `function` lead to `replacement`, while the process has one thread. Returns what to call
 * for the original, or NULL if its text cannot be changed. There is room for one hook. */
void *wf_hook(void *function, void *replacement);

#endif
