check_PROGRAMS += tests/unit/unit
TESTS += tests/unit/unit
tests_unit_unit_SOURCES = tests/unit/main.c tests/unit/unit.h tests/unit/cpus.c \
	tests/unit/function.c tests/unit/heap.c tests/unit/plan.c tests/unit/runq.c \
	tests/unit/clock.c tests/unit/lock.c tests/unit/stack.c tests/unit/text.c tests/unit/wait.c
tests_unit_unit_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS) -fno-strict-aliasing -pthread
# The shim's files are named one by one: all of it would start weft in the test's own process.
tests_unit_unit_SOURCES += shim/rewrite/function.c shim/rewrite/plan.c shim/start/cpus.c
tests_unit_unit_LDADD = libruntime.la $(ZYDIS_LIBS) $(CHECK_LIBS)
