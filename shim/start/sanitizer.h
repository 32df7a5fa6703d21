/* Noticing a sanitizer's runtime. It keeps its own records of kernel threads, and its leak check
 * stops them with ptrace, so it would misjudge Gs. */
#ifndef WF_START_SANITIZER_H
#define WF_START_SANITIZER_H

#include "runtime/base/base.h"

/* GCC's static runtimes export no name of their own, but they wrap pthread_create and import this
 * hook weakly. UBSan's alone has the hook and no wrapper, and works with Gs. */
#define WF_SANITIZER_HOOK "__sanitizer_symbolize_code"

/* Safe before that runtime is ready: it calls nothing that a sanitizer intercepts. */
bool wf_has_sanitizer(void);

#endif
