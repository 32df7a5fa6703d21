libshim_la_SOURCES += \
	shim/memory/mappings.c \
	shim/memory/syscalls.def
