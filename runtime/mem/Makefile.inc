libruntime_la_SOURCES += \
	runtime/mem/gate_stack.c \
	runtime/mem/gate_stack.h \
	runtime/mem/pages.h \
	runtime/mem/pool.c \
	runtime/mem/pool.h \
	runtime/mem/stack.c \
	runtime/mem/stack.h
