# initfirst: the constructor must run before any library can make a thread.
# now, Bsymbolic-functions: nothing may be bound lazily on a gate stack.
lib_LTLIBRARIES += libweft.la
libweft_la_SOURCES=
libweft_la_LIBADD = libshim.la libruntime.la $(ZYDIS_LIBS)
libweft_la_LDFLAGS = -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(srcdir)/shim/libweft.map \
	-Wl,-z,initfirst,-z,now,-z,nodelete,-Bsymbolic-functions
EXTRA_libweft_la_DEPENDENCIES = shim/libweft.map
EXTRA_DIST += shim/libweft.map
dist_man_MANS += docs/man/libweft.7

noinst_LTLIBRARIES += libshim.la
libshim_la_CPPFLAGS = $(AM_CPPFLAGS) \
	-DBINDIR_FROM_LIBDIR="\"`$(relative_to)='$(libdir)' '$(bindir)'`\""
libshim_la_CFLAGS = $(LIBRARY_CFLAGS)
libshim_la_SOURCES = \
	shim/core/calls.h \
	shim/core/mutex_kind.h \
	shim/core/shared_memory.c \
	shim/core/shared_memory.h \
	shim/core/symbols.c \
	shim/core/symbols.h \
	shim/core/syscalls.def \
	shim/core/thread.c \
	shim/core/thread.h \
	shim/gate/carrier.c \
	shim/gate/carrier.h \
	shim/gate/child.c \
	shim/gate/clone.c \
	shim/gate/clone.h \
	shim/gate/credentials.c \
	shim/gate/futex.c \
	shim/gate/futex.h \
	shim/gate/futex_pi.c \
	shim/gate/futex_vector.c \
	shim/gate/gate.c \
	shim/gate/gate.h \
	shim/gate/robust.c \
	shim/gate/rseq.c \
	shim/gate/rseq.h \
	shim/gate/task.c \
	shim/gate/time.c \
	shim/gate/uring.c \
	shim/observe/command.c \
	shim/observe/command.h \
	shim/observe/deadlock.c \
	shim/observe/observe.h \
	shim/observe/publish.c \
	shim/observe/view.h \
	shim/observe/waits.c \
	shim/observe/waits.h \
	shim/posix/barrier.c \
	shim/posix/cond.c \
	shim/posix/interpose.c \
	shim/posix/interpose.h \
	shim/posix/mutex.c \
	shim/posix/mutex.h \
	shim/posix/rwlock.c \
	shim/posix/semaphore.c \
	shim/posix/spin.c \
	shim/posix/thread.c \
	shim/posix/wrappers.c \
	shim/posix/wrappers.h \
	shim/rewrite/function.c \
	shim/rewrite/function.h \
	shim/rewrite/plan.c \
	shim/rewrite/plan.h \
	shim/rewrite/prologue.c \
	shim/rewrite/prologue.h \
	shim/rewrite/rewrite.c \
	shim/rewrite/rewrite.h \
	shim/rewrite/text.c \
	shim/rewrite/text.h \
	shim/seccomp/amend.c \
	shim/seccomp/filter.h \
	shim/seccomp/install.c \
	shim/seccomp/verdict.c \
	shim/signal/action.c \
	shim/signal/aimed.c \
	shim/signal/children.c \
	shim/signal/deliver.c \
	shim/signal/forward.c \
	shim/signal/handler.c \
	shim/signal/internal.h \
	shim/signal/mask.c \
	shim/signal/owner.c \
	shim/signal/queue.c \
	shim/signal/route.c \
	shim/signal/send.c \
	shim/signal/signal.h \
	shim/signal/ticks.c \
	shim/signal/timer.c \
	shim/start/cpus.c \
	shim/start/cpus.h \
	shim/start/earlier.c \
	shim/start/earlier.h \
	shim/start/hook.c \
	shim/start/hook.h \
	shim/start/sanitizer.c \
	shim/start/sanitizer.h \
	shim/start/settings.c \
	shim/start/settings.h \
	shim/start/tasks.c \
	shim/start/tasks.h \
	shim/start/value.c \
	shim/start/value.h \
	shim/start/wake.c \
	shim/start/wake.h
include shim/io/Makefile.inc
include shim/memory/Makefile.inc
