bin_PROGRAMS += weft
weft_SOURCES = \
	cli/bench_protocol.h \
	cli/bench_runs.c cli/bench_runs.h \
	cli/bench_table.c cli/bench_table.h \
	cli/child.c cli/child.h \
	cli/cmd_bench.c \
	cli/cmd_compare.c \
	cli/cmd_run.c \
	cli/commands.h \
	cli/display.c cli/display.h \
	cli/fail.c cli/fail.h \
	cli/locate.c cli/locate.h \
	cli/main.c \
	cli/number.c cli/number.h \
	cli/preload.c cli/preload.h \
	cli/program.c cli/program.h \
	cli/stats.c cli/stats.h

from_bindir = $(relative_to)='$(bindir)'
weft_CPPFLAGS = $(AM_CPPFLAGS) \
	-DLIBDIR_FROM_BINDIR="\"`$(from_bindir) '$(libdir)'`\"" \
	-DPKGLIBEXECDIR_FROM_BINDIR="\"`$(from_bindir) '$(pkglibexecdir)'`\""
weft_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS) $(LIBELF_CFLAGS)
weft_LDADD = $(JANSSON_LIBS) $(LIBELF_LIBS) -lm

dist_man_MANS += docs/man/weft.1
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = cli/completion/weft

EXTRA_DIST += scripts/package scripts/try tests/cli
