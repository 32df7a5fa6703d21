/* The dynamic symbols of one loaded object.
 *
 * dlvsym can search a single object only through a handle from dlopen. But weft's constructor runs
 * before libc's, and dlopen would run that there and then, with no arguments and no environment. */
#ifndef WF_CORE_SYMBOLS_H
#define WF_CORE_SYMBOLS_H

#include "runtime/base/base.h"

#include <link.h>

/* The function that the object defines with this name and version, or NULL. */
void *wf_function_in(const struct link_map *object, const char *name, const char *version);

/* Whether it imports a symbol whose name starts so. */
bool wf_imports(const struct link_map *object, const char *prefix);

#endif
