/* weft sleeps until the process makes its first thread. It may then be called from inside an
 * allocator, so waking calls no malloc. */
#ifndef WF_START_WAKE_H
#define WF_START_WAKE_H

#include "runtime/base/base.h"

/* The library's constructor. */
void wf_start(char **environment);

/* libc's own definition, even if another library has one. */
void *wf_in_libc(const char *name, const char *version);

/* For the interposed pthread_create. Where libc's could not be hooked, this is what tells the user.
 */
void wf_before_create(void);

/* For weft.h: wakes weft without making a thread. Where the host forces native threads, the caller
 * does not become a G, but the wait table works. */
void wf_wake_now(void);

/* The program is about to filter its system calls, while weft is still asleep. */
void wf_note_own_filter(void);

#endif
