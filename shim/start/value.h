/* How the value of a WEFT_ variable is spelt. The weft command is built with this file too. */
#ifndef WF_START_VALUE_H
#define WF_START_VALUE_H

#include <stdbool.h>

#define WF_LONGEST_VALUE 64

/* Copies `given` in lower case, without the spaces or quotes around it. False if nothing is left,
 * or `given` is NULL. */
bool wf_value_tidy(char value[WF_LONGEST_VALUE], const char *given);

/* Of a tidied value: 1 for on, 0 for off, -1 for anything else. */
int wf_value_switch(const char *value);

/* Whether WEFT_STRICT=given asks for strictness. A bad value does, or a slip would turn it off. */
bool wf_value_is_strict(const char *given);

#endif
