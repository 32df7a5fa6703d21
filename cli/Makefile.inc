bin_PROGRAMS += weft
weft_SOURCES = \
	cli/bench_protocol.h \
	cli/bench_runs.c cli/bench_runs.h \
	cli/bench_table.c cli/bench_table.h \
	cli/child.c cli/child.h \
	cli/cmd_bench.c \
	cli/cmd_compare.c \
	cli/cmd_doctor.c \
	cli/cmd_gdb.c \
	cli/cmd_run.c \
	cli/commands.h \
	cli/display.c cli/display.h \
	cli/fail.c cli/fail.h \
	cli/inspect/cmd_report.c \
	cli/inspect/cmd_stacks.c \
	cli/inspect/cmd_top.c \
	cli/inspect/stacks.c cli/inspect/stacks.h \
	cli/inspect/statistics.c cli/inspect/statistics.h \
	cli/inspect/symbols.c cli/inspect/symbols.h \
	cli/inspect/target.c cli/inspect/target.h \
	cli/inspect/threads.c cli/inspect/threads.h \
	cli/inspect/trace.c cli/inspect/trace.h \
	cli/inspect/unwind.c cli/inspect/unwind.h \
	cli/locate.c cli/locate.h \
	cli/main.c \
	cli/number.c cli/number.h \
	cli/preload.c cli/preload.h \
	cli/program.c cli/program.h \
	cli/stats.c cli/stats.h \
	cli/text.c cli/text.h \
	runtime/base/text.c \
	shim/observe/waits.c \
	shim/start/value.c

from_bindir = $(relative_to)='$(bindir)'
weft_CPPFLAGS = $(AM_CPPFLAGS) \
	-DLIBDIR_FROM_BINDIR="\"`$(from_bindir) '$(libdir)'`\"" \
	-DPKGLIBEXECDIR_FROM_BINDIR="\"`$(from_bindir) '$(pkglibexecdir)'`\""
weft_CFLAGS = $(AM_CFLAGS) $(JANSSON_CFLAGS) $(LIBELF_CFLAGS) $(LIBDW_CFLAGS) \
	$(LIBUNWIND_CFLAGS)
# libsupc++ is static and has the demangler, so `weft run` need not load libstdc++.
weft_LDADD = $(JANSSON_LIBS) $(LIBELF_LIBS) $(LIBDW_LIBS) $(LIBUNWIND_LIBS) -lsupc++ -lm

BUILT_SOURCES += cli/inspect/syscall_names.inc
CLEANFILES += cli/inspect/syscall_names.inc
cli/inspect/syscall_names.inc:
	$(AM_V_GEN)$(MKDIR_P) cli/inspect && $(CC) -E -dM -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' >$@

# The gdb script calls the weft command beside it, and gdb loads it by the library's real name.
gdbscriptdir = $(pkglibexecdir)
gdbscript_DATA = gdb-commands.py
CLEANFILES += gdb-commands.py
gdb-commands.py: cli/gdb/commands.py
	$(AM_V_GEN)cp $(srcdir)/cli/gdb/commands.py $@
autoload = $(datadir)/gdb/auto-load$(libdir)
autoload_script = $(autoload)/libweft.so.0.0.0-gdb.py
install-data-hook:
	$(MKDIR_P) '$(DESTDIR)$(autoload)'
	ln -sfr '$(DESTDIR)$(bindir)/weft' '$(DESTDIR)$(pkglibexecdir)/weft'
	ln -sfr '$(DESTDIR)$(pkglibexecdir)/gdb-commands.py' '$(DESTDIR)$(autoload_script)'
uninstall-hook:
	rm -f '$(DESTDIR)$(pkglibexecdir)/weft' '$(DESTDIR)$(autoload_script)'
	rmdir '$(DESTDIR)$(pkglibexecdir)' '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)' 2>/dev/null || :

dist_man_MANS += docs/man/weft.1
bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = cli/completion/weft

EXTRA_DIST += cli/gdb/commands.py
