pkglibexec_PROGRAMS += weft-workload
weft_workload_SOURCES = \
	bench/barrier.c \
	bench/busy.c \
	bench/create.c \
	bench/footprint.c \
	bench/handoff.c \
	bench/kernel.c \
	bench/locks.c \
	bench/main.c \
	bench/measure.c bench/measure.h \
	bench/queue.c \
	bench/require.h \
	bench/startup.c \
	bench/tcp.c \
	bench/wakeup.c \
	bench/workloads.c bench/workloads.h \
	cli/bench_protocol.h \
	cli/number.c cli/number.h \
	cli/stats.c cli/stats.h
weft_workload_CFLAGS = $(AM_CFLAGS) -pthread $(JANSSON_CFLAGS)
weft_workload_LDADD = $(JANSSON_LIBS)

pkglibexec_PROGRAMS += weft-api-workload
weft_api_workload_SOURCES = $(weft_workload_SOURCES) bench/api.c
weft_api_workload_CFLAGS = $(weft_workload_CFLAGS)
weft_api_workload_LDADD = libweft.la $(weft_workload_LDADD)

EXTRA_DIST += \
	bench/chart.gp \
	bench/go/api.go \
	bench/go/create.go \
	bench/go/go.mod \
	bench/go/handoff.go \
	bench/go/main.go \
	bench/go/measure.go \
	bench/go/sync.go \
	bench/go/wait.go
