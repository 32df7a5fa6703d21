/* The WEFT_ variables. A privileged program ignores them all. */
#ifndef WF_START_SETTINGS_H
#define WF_START_SETTINGS_H

#include "runtime/base/base.h"

/* No writes after the library's constructor. */
struct wf_settings {
    unsigned procs; /* 0 for the default */
    bool strict;
    bool shake;
    uint64_t seed;
    bool under_valgrind;
};
extern struct wf_settings wf_settings;

/* The exit status when WEFT_STRICT turns a problem into an error. */
#define WF_EXIT_STRICT 2

/* Fills in wf_settings and wf_observe. Reports each bad value, and ends the process for one under
 * WEFT_STRICT. */
void wf_settings_read(char **environment);

#endif
