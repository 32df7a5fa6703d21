libruntime_la_SOURCES += \
	runtime/mem/faults.c \
	runtime/mem/faults.h \
	runtime/mem/gate_stack.c \
	runtime/mem/gate_stack.h \
	runtime/mem/guard.c \
	runtime/mem/guard.h \
	runtime/mem/pages.c \
	runtime/mem/pages.h \
	runtime/mem/pool.c \
	runtime/mem/pool.h \
	runtime/mem/ranges.c \
	runtime/mem/ranges.h \
	runtime/mem/stack.c \
	runtime/mem/stack.h
