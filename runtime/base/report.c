#include "runtime/base/report.h"

#include "runtime/arch/sigframe.h"
#include "runtime/base/text.h"

#include <sys/stat.h>

void (*wf_fatal_detail)(void);

/* No writes after start-up. */
static dev_t stderr_device;
static ino_t stderr_inode;

void wf_report_init(void) {
    struct stat file = {0};
    wf_sys(fstat, 2, &file);
    stderr_device = file.st_dev;
    stderr_inode = file.st_ino;
}

bool wf_is_stderr(int fd) {
    struct stat file = {0};
    return wf_sys(fstat, fd, &file) == 0 && file.st_dev == stderr_device &&
           file.st_ino == stderr_inode;
}

bool wf_report_reaches_stderr(void) {
    return wf_is_stderr(2);
}

static void report(const char *prefix, const char *format, va_list arguments) {
    if (!wf_report_reaches_stderr()) return;
    char line[400];
    size_t length = wf_format(line, sizeof line, "weft: %s", prefix);
    length += wf_vformat(line + length, sizeof line - length, format, arguments);
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' || line[i] == 0x7f) line[i] = '?';
    line[length++] = '\n';
    wf_sys(write, 2, line, length);
}

void wf_report(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("", format, arguments);
    va_end(arguments);
}

void wf_fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report("internal error: ", format, arguments);
    va_end(arguments);
    if (wf_fatal_detail) wf_fatal_detail();
    wf_die_of(SIGABRT);
}

void wf_die_of(int signal) {
    struct wf_sigaction action = {.handler = (uintptr_t)SIG_DFL};
    uint64_t set = 1UL << (signal - 1);
    wf_sys(rt_sigaction, signal, &action, NULL, sizeof set);
    wf_sys(rt_sigprocmask, SIG_UNBLOCK, &set, NULL, sizeof set);
    long pid = wf_sys(getpid), tid = wf_sys(gettid);
    wf_sys(tgkill, pid, tid, signal);
    for (;;) wf_sys(exit_group, 128 + signal); /* process 1 of a namespace survives the signal */
}
