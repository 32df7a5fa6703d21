/* Hooks: jumps at the start of libc's functions, which lead to weft's.
 *
 * Exporting functions of the same names would not do. A plug-in opened with RTLD_DEEPBIND, a
 * pointer from dlsym and libc's own calls all go round an export, and would then use glibc's
 * protocol on an object that is under weft's. An export would also hide the wrappers of libraries
 * that come later in the search order. With a hook, every way in ends in weft, after all wrappers.
 *
 * A hook stays for good. Taking it out would need writable text at a time when the program may
 * have forbidden that, or used up its memory. */
#ifndef WF_START_HOOK_H
#define WF_START_HOOK_H

#include "runtime/base/base.h"

/* Written only while the process has one thread. A fork child inherits it, with the text. */
struct wf_hook {
    void *original; /* what to call for libc's own code; NULL until it is hooked */
    void *replacement;
    const char *name, *version;
    bool only_for_speed; /* libc's code can share the object, so the hook may be left out */
    void *function;      /* in libc */
} __attribute__((aligned(64)));

/* Hooks those of these that are not hooked yet. Returns NULL, or why it could not. The process has
 * one thread. */
const char *wf_hooks_install(struct wf_hook *hooks, size_t count);

/* If the object at `base` is a second copy of the libc at `libc`, as dlmopen loads, gives it the
 * hooks that are needed. No thread may be running it yet. */
void wf_hooks_copy(const struct wf_hook *hooks, size_t count, uintptr_t libc, uintptr_t base);

#define WF_UNWRITABLE "libc's code cannot be made writable"

#endif
