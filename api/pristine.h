/* Making a glibc thread that has run one function look as if it had just been created.
 *
 * The program's thread-local variables get their initial values again. Whatever else the function
 * has left behind, such as a key's value or a destructor, is only detected: that thread is not used
 * again, and glibc's own exit deals with it. Nothing relies on having interposed a call, since a
 * library can reach glibc's functions without weft's. */
#ifndef WF_API_PRISTINE_H
#define WF_API_PRISTINE_H

#include "runtime/base/base.h"

/* What a thread notes as it begins. */
struct wf_fresh {
    const unsigned long *resolver_options;
    char libc_tls[256];
};

/* Learns where things lie in a thread, or checks that they still do, in a thread that has set no
 * key. False if threads cannot be reset: for example, a module's TLS is not at a fixed place. One
 * thread at a time may call it, and the rest of this file needs it to have succeeded. */
bool wf_pristine_survey(void);

void wf_pristine_note(struct wf_fresh *fresh);

/* Before each function, and after it. The second may end the thread, if it has been cancelled. */
void wf_pristine_begin(void);
void wf_pristine_settle(void);

/* Follows wf_pristine_settle, where no signal handler can run. False if the thread must end. */
bool wf_pristine_restore(const struct wf_fresh *fresh);

#endif
