# `make check` builds these, and tests/trust/run runs them.
check_PROGRAMS += tests/trust/fairness tests/trust/inject tests/trust/lost_update \
	tests/trust/properties tests/trust/refuse tests/trust/subject
tests_trust_properties_SOURCES = tests/trust/properties.c tests/trust/restrict.h
EXTRA_DIST += tests/trust/run tests/trust/sanitized.c tests/trust/wrapper.c

check_PROGRAMS += tests/trust/decisions
tests_trust_decisions_SOURCES = tests/trust/decisions.c shim/rewrite/function.c shim/rewrite/plan.c
tests_trust_decisions_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing
tests_trust_decisions_LDADD = libruntime.la $(ZYDIS_LIBS)
EXTRA_DIST += tests/trust/against-objdump tests/trust/padding.S
