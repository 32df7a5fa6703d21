/* This folder's handlers of system calls. */
#ifndef WF_OBSERVE_CALLS_H
#define WF_OBSERVE_CALLS_H

#include "shim/core/arguments.h"

#define WF_SYSCALL(name, handler) wf_call_handler wf_call_##handler;
#include "shim/observe/syscalls.def"
#undef WF_SYSCALL

#endif
