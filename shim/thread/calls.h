/* This folder's handlers of system calls. */
#ifndef WF_THREAD_CALLS_H
#define WF_THREAD_CALLS_H

#include "shim/core/arguments.h"

#define WF_SYSCALL(name, handler) wf_call_handler wf_call_##handler;
#include "shim/thread/syscalls.def"
#undef WF_SYSCALL

#endif
