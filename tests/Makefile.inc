# `make check` builds the stress program and scripts/check runs it. It binds every symbol at
# start-up, because its forked children must not enter a loader that dlclose left half way.
check_PROGRAMS += tests/stress/stress
tests_stress_stress_SOURCES = tests/stress/main.c tests/stress/locks.c tests/stress/lifetimes.c \
	tests/stress/stress.h
tests_stress_stress_CFLAGS = $(AM_CFLAGS) -Wno-unused-parameter -pthread
tests_stress_stress_LDFLAGS = -Wl,-z,now

EXTRA_DIST += tests/api tests/cases tests/cli tests/model tests/programs tests/tools

include tests/trust/Makefile.inc
include tests/unit/Makefile.inc
