/* weft's messages on standard error, and its reaction to a broken invariant. */
#ifndef WF_BASE_REPORT_H
#define WF_BASE_REPORT_H

#include "runtime/base/base.h"

/* Notes which file descriptor 2 is. Messages are dropped once another file has its place. */
void wf_report_init(void);

/* Whether a descriptor is that file, and whether descriptor 2 still is. */
bool wf_is_stderr(int fd);
bool wf_report_reaches_stderr(void);

/* Prints one line, with "weft: " before it and control characters replaced. See wf_format. */
void wf_report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints more state for wf_fatal, without locks or allocation. May be NULL. */
extern void (*wf_fatal_detail)(void);

_Noreturn void wf_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Ends the process by the default action of `signal`. */
_Noreturn void wf_die_of(int signal);

#endif
