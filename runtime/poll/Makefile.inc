libruntime_la_SOURCES += \
	runtime/poll/alarm.c \
	runtime/poll/alarm.h \
	runtime/poll/own_fd.c \
	runtime/poll/own_fd.h
