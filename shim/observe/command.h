/* Running `weft report`, which reads this process and does all unwinding and formatting. */
#ifndef WF_OBSERVE_COMMAND_H
#define WF_OBSERVE_COMMAND_H

#include "runtime/base/base.h"

/* Its exit status once it has reported, or has said why it could not. */
#define WF_COMMAND_DONE 0
/* It finds this process's memory open on this descriptor, so it needs no right to trace. */
#define WF_COMMAND_MEMORY_FD 3

/* As the name of the file to write, this stands for its standard output. */
#define WF_COMMAND_OUTPUT "-"

/* An output that names one of the first process's descriptors, such as /dev/stdout, has for its
 * path that number and what was open on it: &FD:DEVICE:INODE. */
#define WF_DESCRIPTOR_MARK '&'

struct wf_command {
    long pid; /* 0 if it could not be started */
    struct wf_launch *launch;
};

/* Starts `weft report WHAT ARGUMENT`, with `output` and `errors` as its standard output and error
 * unless they are -1. The caller is sysmon or a G in the gate; `filtered` says that a seccomp
 * filter applies to it. */
struct wf_command wf_command_start_with(const char *what, const char *argument, int output,
                                        int errors, bool filtered);

static inline struct wf_command wf_command_start(const char *what, const char *argument, int errors,
                                                 bool filtered) {
    return wf_command_start_with(what, argument, -1, errors, filtered);
}

enum wf_command_state { WF_COMMAND_RUNNING, WF_COMMAND_SUCCEEDED, WF_COMMAND_FAILED };

/* The command is forgotten once this has returned anything but WF_COMMAND_RUNNING. */
enum wf_command_state wf_command_wait(struct wf_command *command, bool block);

#endif
