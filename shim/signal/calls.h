/* This folder's handlers of system calls. */
#ifndef WF_SIGNAL_CALLS_H
#define WF_SIGNAL_CALLS_H

#include "shim/core/arguments.h"

#define WF_SYSCALL(name, handler) wf_call_handler wf_call_##handler;
#include "shim/signal/syscalls.def"
#undef WF_SYSCALL

#endif
