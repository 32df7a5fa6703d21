/* weft sleeps until the process makes its first thread. */
#ifndef WF_START_WAKE_H
#define WF_START_WAKE_H

#include "runtime/base/base.h"

/* The library's constructor. */
void wf_start(char **environment);

/* Takes the process over, or decides for good to leave it to native threads. It may be called
 * from inside an allocator, so it calls no malloc. Keeps errno. */
void wf_wake_up(void);

/* The program is about to filter its system calls, while weft is still asleep. */
void wf_note_own_filter(void);

#endif
