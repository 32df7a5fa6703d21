libshim_la_SOURCES += \
	shim/io/attempt.c \
	shim/io/attempt.h \
	shim/io/descriptor.c \
	shim/io/descriptor.h \
	shim/io/event_loop.h \
	shim/io/procfs.h \
	shim/io/procfs_files.c \
	shim/io/procfs_paths.c \
	shim/io/readiness.c \
	shim/io/relay.c \
	shim/io/relay.h \
	shim/io/syscalls.def \
	shim/io/table_calls.c \
	shim/io/transfer.c
