/* The signals that weft keeps for itself. */
#ifndef WF_BASE_SIGNALS_H
#define WF_BASE_SIGNALS_H

#include "runtime/base/base.h"

#include <signal.h>

/* glibc keeps signal 33 from programs, so the kernel's is free for kicking Ms. When the limit on
 * queued signals refuses it, SIGFPE stands in: that one is never refused, and a real fault that it
 * swallows happens again. */
#define WF_SIGKICK 33
#define WF_SIGKICK_SPARE SIGFPE
#define WF_SIGNAL_BIT(signal) (1UL << ((signal)-1))

/* The signals that an M never blocks. */
#define WF_RESERVED_SIGNALS                                                                        \
    (WF_SIGNAL_BIT(SIGSYS) | WF_SIGNAL_BIT(SIGSEGV) | WF_SIGNAL_BIT(SIGBUS) |                      \
     WF_SIGNAL_BIT(SIGFPE) | WF_SIGNAL_BIT(SIGILL) | WF_SIGNAL_BIT(SIGTRAP) |                      \
     WF_SIGNAL_BIT(WF_SIGKICK))

/* Sets the calling task's real signal mask and returns the old one. */
static inline uint64_t wf_set_task_mask(uint64_t mask) {
    uint64_t old = 0;
    wf_sys(rt_sigprocmask, SIG_SETMASK, &mask, &old, sizeof mask);
    return old;
}

#endif
