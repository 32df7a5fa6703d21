# One non-recursive build; each folder lists its own files in Makefile.inc.
ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -I$(top_srcdir) -I$(top_srcdir)/api -D_GNU_SOURCE
AM_CFLAGS = -std=gnu11 -Wall -Wextra $(WERROR)

# Installed files know only the way to each other, so the prefix can be moved.
relative_to = realpath --canonicalize-missing --no-symlinks --relative-to

bin_PROGRAMS =
pkglibexec_PROGRAMS =
check_PROGRAMS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
dist_man_MANS =
TESTS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .clang-format .clang-tidy .flake8 debian scripts

# The manual keeps its layout, so that its links hold.
nobase_dist_doc_DATA = README.md CHANGELOG.md LICENSE \
	docs/api.md \
	docs/architecture.md \
	docs/bench.svg \
	docs/compatibility.md \
	docs/contributing.md \
	docs/debugging.md \
	docs/install.md \
	docs/performance.md \
	docs/settings.md \
	docs/testing.md

include runtime/Makefile.inc
include shim/Makefile.inc
include api/Makefile.inc
include cli/Makefile.inc
include bench/Makefile.inc
include tests/Makefile.inc

dist-hook:
	find '$(distdir)' -name __pycache__ -prune -exec rm -rf {} +
