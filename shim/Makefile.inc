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
	shim/core/arguments.h \
	shim/core/mutex_kind.h \
	shim/core/shared_memory.c \
	shim/core/shared_memory.h \
	shim/core/symbols.c \
	shim/core/symbols.h \
	shim/core/thread.c \
	shim/core/thread.h \
	shim/futex/calls.h \
	shim/futex/futex.c \
	shim/futex/futex.h \
	shim/futex/pi.c \
	shim/futex/robust.c \
	shim/futex/syscalls.def \
	shim/futex/vector.c \
	shim/gate/gate.c \
	shim/gate/gate.h \
	shim/gate/syscalls.def \
	shim/io/accept.c \
	shim/io/attempt.c \
	shim/io/attempt.h \
	shim/io/calls.h \
	shim/io/closing.c \
	shim/io/closing.h \
	shim/io/descriptor.c \
	shim/io/descriptor.h \
	shim/io/epoll.c \
	shim/io/event_loop.h \
	shim/io/file.c \
	shim/io/file.h \
	shim/io/kind.c \
	shim/io/kind.h \
	shim/io/kinds.def \
	shim/io/kvm.c \
	shim/io/kvm.h \
	shim/io/options.c \
	shim/io/options.h \
	shim/io/procfs.h \
	shim/io/procfs_files.c \
	shim/io/procfs_paths.c \
	shim/io/readiness.c \
	shim/io/relay.c \
	shim/io/relay.h \
	shim/io/remainder.c \
	shim/io/syscalls.def \
	shim/io/table_calls.c \
	shim/io/timed_call.c \
	shim/io/timed_call.h \
	shim/io/transfer.c \
	shim/io/transfer.h \
	shim/io/uring.c \
	shim/memory/calls.h \
	shim/memory/locking.c \
	shim/memory/locking.h \
	shim/memory/mappings.c \
	shim/memory/syscalls.def \
	shim/observe/calls.h \
	shim/observe/command.c \
	shim/observe/command.h \
	shim/observe/deadlock.c \
	shim/observe/observe.h \
	shim/observe/publish.c \
	shim/observe/syscalls.def \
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
	shim/signal/calls.h \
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
	shim/signal/syscalls.def \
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
	shim/start/wake.h \
	shim/thread/calls.h \
	shim/thread/carrier.c \
	shim/thread/carrier.h \
	shim/thread/child.c \
	shim/thread/clone.c \
	shim/thread/clone.h \
	shim/thread/credentials.c \
	shim/thread/rseq.c \
	shim/thread/rseq.h \
	shim/thread/syscalls.def \
	shim/thread/task.c \
	shim/thread/task.h \
	shim/time/calls.h \
	shim/time/clocks.c \
	shim/time/syscalls.def
