/* The view, and the statistics and trace that are written at exit. */
#include "runtime/base/report.h"
#include "runtime/base/text.h"
#include "shim/observe/calls.h"
#include "shim/observe/command.h"
#include "shim/observe/observe.h"
#include "shim/observe/view.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#define FIRST_SPARE_FD 200 /* above those that shell scripts choose */

struct wf_observe_settings wf_observe;

struct wf_view weft_view = {.magic = WF_VIEW_MAGIC,
                            .self = &weft_view,
                            .version = PACKAGE_VERSION,
                            .layout = WF_VIEW_LAYOUT,
                            .process = &wf_process,
                            .sched = &wf_sched,
                            .record = &wf_record};

/* A descriptor that an output goes to. Many programs close theirs as they exit, before the output
 * is due, so weft has a spare. The program may put a file of its own at either number. */
struct stream {
    bool is_named;
    uint64_t fd, device, inode;
    int spare;
};

/* No writes after the constructor. */
static struct stream stats_stream, trace_stream;
static int spare_stderr = -1;

static WF_STATE bool ending; /* atomic */

static bool is_stream(const struct stream *stream, int fd) {
    struct stat file = {0};
    return !wf_sys(fstat, fd, &file) && file.st_dev == stream->device &&
           file.st_ino == stream->inode;
}

static int stream_fd(const struct stream *stream) {
    if (is_stream(stream, stream->spare)) return stream->spare;
    return is_stream(stream, (int)stream->fd) ? (int)stream->fd : -1;
}

static int make_spare(int fd) {
    return (int)wf_sys(fcntl, fd, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
}

static void hold_stream(struct stream *stream, const char *path) {
    if (!path || *path != WF_DESCRIPTOR_MARK) return;
    uint64_t *fields[] = {&stream->fd, &stream->device, &stream->inode};
    for (size_t i = 0; i < wf_count(fields) && path && *path; i++)
        path = wf_parse(path + 1, 10, fields[i]);
    stream->is_named = true;
    stream->spare = is_stream(stream, (int)stream->fd) ? make_spare((int)stream->fd) : -1;
}

void wf_observe_init(void) {
    if (wf_observe.stats.path && !wf_observe.stats.path[0]) spare_stderr = make_spare(2);
    hold_stream(&stats_stream, wf_observe.stats.path);
    hold_stream(&trace_stream, wf_observe.trace.path);
}

void wf_observe_start(void) {
    weft_view.gs = wf_g_table();
    weft_view.stamp_scale = &wf_stamp_scale;
    weft_view.stamp_offset = &wf_stamp_offset;
    weft_view.woke_at = wf_stamp();
    weft_view.frame_offset = (intptr_t)wf_current_frame_in(0);
    if ((wf_observe.stats.path || wf_observe.trace.path) &&
        !wf_record_start(wf_observe.trace.path, offsetof(struct wf_thread, name)))
        wf_report("there is not enough memory for a trace");
}

static void report_counters(void) {
#define WF_COUNTER(name) wf_report(#name " %ld", wf_counter(#name));
#include "runtime/core/counters.def"
#undef WF_COUNTER
}

static bool is_device(const char *path) {
    struct stat file = {0};
    return !wf_sys(stat, path, &file) && S_ISCHR(file.st_mode);
}

/* A child that never made a thread has nothing to tell, and one that was not given the stream has
 * nowhere to tell it. */
static void write_output(const char *what, const struct wf_output *output,
                         const struct stream *stream, bool filtered) {
    if (!output->path) return;
    long pid = wf_sys(getpid);
    bool first = pid == output->first_pid;
    if (!first && !wf_awake()) return;
    int fd = stream->is_named ? stream_fd(stream) : -1;
    if (stream->is_named && fd < 0) {
        if (first) wf_report("cannot write the %s: descriptor %lu is closed", what, stream->fd);
        return;
    }
    char own_path[PATH_MAX];
    const char *path = stream->is_named ? WF_COMMAND_OUTPUT : output->path;
    if (!first && *path == '/' && !is_device(path)) {
        wf_format(own_path, sizeof own_path, "%s.%ld", path, pid);
        path = own_path;
    }
    int errors = wf_report_reaches_stderr() ? 2 : wf_is_stderr(spare_stderr) ? spare_stderr : -1;
    struct wf_command command = wf_command_start_with(what, path, fd, errors, filtered);
    if (wf_command_wait(&command, true) == WF_COMMAND_SUCCEEDED) return;
    wf_report("cannot write the %s: the weft command is missing, or may not be run here", what);
    if (output == &wf_observe.stats) report_counters();
}

static void write_outputs(bool filtered) {
    wf_store(&wf_recording, false);
    write_output("statistics", &wf_observe.stats, &stats_stream, filtered);
    write_output("trace", &wf_observe.trace, &trace_stream, filtered);
}

long wf_call_exit_group(struct wf_thread *thread, struct wf_call *call) {
    if (wf_observe.stats.path || wf_observe.trace.path) {
        if (wf_swap(&ending, true))
            for (;;) wf_sys(pause); /* the first thread to exit gives the status */
        write_outputs(wf_is_filtered(thread));
    }
    return wf_syscall(call);
}

/* This runs in a destructor, so exit has yet to flush what the program printed to the stream. */
void wf_observe_exit_asleep(bool filtered) {
    if ((stats_stream.is_named || trace_stream.is_named) && __libc_single_threaded) fflush(NULL);
    write_outputs(filtered);
}
