include_HEADERS = api/weft.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = weft.pc

libweft_la_LIBADD += libapi.la
noinst_LTLIBRARIES += libapi.la
libapi_la_CFLAGS = $(LIBRARY_CFLAGS)
libapi_la_SOURCES = \
	api/alarm.c \
	api/alarm.h \
	api/call.c \
	api/call.h \
	api/chan.c \
	api/chan.h \
	api/context.c \
	api/go.c \
	api/locks.c \
	api/pristine.c \
	api/pristine.h \
	api/select.c \
	api/semaphore.c \
	api/spawn.c \
	api/timer.c \
	api/waitgroup.c

dist_man_MANS += docs/man/weft.h.3
EXTRA_DIST += examples
