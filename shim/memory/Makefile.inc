libshim_la_SOURCES += \
	shim/memory/brief.h \
	shim/memory/locking.c \
	shim/memory/mappings.c \
	shim/memory/syscalls.def
