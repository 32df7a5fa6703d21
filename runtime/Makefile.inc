# The library's code must leave the program's vector registers alone, and must not call libc
# behind its own back.
LIBRARY_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -mgeneral-regs-only -fno-strict-aliasing \
	-fasynchronous-unwind-tables -fno-plt -fno-builtin-bcmp

noinst_LTLIBRARIES += libruntime.la
libruntime_la_CFLAGS = $(LIBRARY_CFLAGS)
libruntime_la_SOURCES = \
	runtime/arch/asm.h \
	runtime/arch/context.c \
	runtime/arch/context.h \
	runtime/arch/cpu.c \
	runtime/arch/cpu.h \
	runtime/arch/divert.c \
	runtime/arch/divert.h \
	runtime/arch/elide.h \
	runtime/arch/gate.S \
	runtime/arch/layout.h \
	runtime/arch/segments.h \
	runtime/arch/sigframe.c \
	runtime/arch/sigframe.h \
	runtime/arch/string.c \
	runtime/arch/switch.S \
	runtime/arch/syscall.S \
	runtime/arch/syscall.h \
	runtime/arch/user.h \
	runtime/arch/vectors.c \
	runtime/arch/vectors.h \
	runtime/base/base.h \
	runtime/base/clock.c \
	runtime/base/clock.h \
	runtime/base/lock.c \
	runtime/base/lock.h \
	runtime/base/report.c \
	runtime/base/report.h \
	runtime/base/solo.h \
	runtime/base/state.c \
	runtime/base/text.c \
	runtime/base/text.h \
	runtime/sched/aside.c \
	runtime/sched/bind.c \
	runtime/sched/boot.c \
	runtime/sched/counters.def \
	runtime/sched/cputime.c \
	runtime/sched/deputy.c \
	runtime/sched/deputy.h \
	runtime/sched/fairness.c \
	runtime/sched/filters.c \
	runtime/sched/gtable.c \
	runtime/sched/hogs.c \
	runtime/sched/idle.c \
	runtime/sched/internal.h \
	runtime/sched/kernel.c \
	runtime/sched/kick.c \
	runtime/sched/machine.c \
	runtime/sched/masks.c \
	runtime/sched/netpoll.c \
	runtime/sched/netpoll.h \
	runtime/sched/park.c \
	runtime/sched/procs.c \
	runtime/sched/ready.c \
	runtime/sched/record.c \
	runtime/sched/record.h \
	runtime/sched/runq.c \
	runtime/sched/runq.h \
	runtime/sched/runs.h \
	runtime/sched/sched.h \
	runtime/sched/shortage.c \
	runtime/sched/solo.c \
	runtime/sched/stalls.c \
	runtime/sched/stand_in.c \
	runtime/sched/switch.c \
	runtime/sched/sysmon.c \
	runtime/sched/timers.c \
	runtime/sched/types.h \
	runtime/sched/wait.c \
	runtime/sched/wait.h \
	runtime/sched/wait_kinds.def \
	runtime/sync/heat.h \
	runtime/sync/mutex.c \
	runtime/sync/mutex.h \
	runtime/sync/rwlock.c \
	runtime/sync/rwlock.h \
	runtime/time/heap.c \
	runtime/time/heap.h
include runtime/mem/Makefile.inc
include runtime/poll/Makefile.inc
