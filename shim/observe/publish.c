/* The view, and the statistics and trace that are written at exit. */
#include "runtime/base/text.h"
#include "shim/core/calls.h"
#include "shim/observe/command.h"
#include "shim/observe/observe.h"
#include "shim/observe/view.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define SPARE_STDERR_FD 200 /* above those that shell scripts choose */

struct wf_observe_settings wf_observe;

struct wf_view weft_view = {.magic = WF_VIEW_MAGIC,
                            .self = &weft_view,
                            .version = PACKAGE_VERSION,
                            .layout = WF_VIEW_LAYOUT,
                            .process = &wf_process,
                            .sched = &wf_sched,
                            .record = &wf_record};

static int spare_stderr = -1; /* no writes after the constructor */
static WF_STATE bool ending;  /* atomic */

/* Many programs close standard error as they exit, before the summary is due. */
void wf_observe_init(void) {
    if (wf_observe.stats.path && !wf_observe.stats.path[0])
        spare_stderr = (int)wf_sys(fcntl, 2, F_DUPFD_CLOEXEC, SPARE_STDERR_FD);
}

void wf_observe_start(void) {
    weft_view.gs = wf_g_table();
    weft_view.stamp_scale = wf_stamp_scale;
    weft_view.woke_at = wf_stamp();
    weft_view.frame_offset = (intptr_t)wf_current_frame_in(0);
    if ((wf_observe.stats.path || wf_observe.trace.path) &&
        !wf_record_start(wf_observe.trace.path, offsetof(struct wf_thread, name)))
        wf_report("there is not enough memory for a trace");
}

static void report_counters(void) {
#define WF_COUNTER(name) wf_report(#name " %ld", wf_counter(#name));
#include "runtime/sched/counters.def"
#undef WF_COUNTER
}

/* A child that never made a thread has nothing to tell. */
static void write_output(const char *what, const struct wf_output *output, bool filtered) {
    if (!output->path) return;
    long pid = wf_sys(getpid);
    bool first = pid == output->first_pid;
    if (!first && !wf_awake()) return;
    char path[PATH_MAX];
    wf_format(path, sizeof path, first || !output->path[0] ? "%s" : "%s.%ld", output->path, pid);
    int errors = wf_report_reaches_stderr() ? 2 : wf_is_stderr(spare_stderr) ? spare_stderr : -1;
    struct wf_command command = wf_command_start(what, path, errors, filtered);
    if (wf_command_wait(&command, true) == WF_COMMAND_SUCCEEDED) return;
    wf_report("cannot write the %s: the weft command is missing, or may not be run here", what);
    if (output == &wf_observe.stats) report_counters();
}

static void write_outputs(bool filtered) {
    wf_store(&wf_recording, false);
    write_output("statistics", &wf_observe.stats, filtered);
    write_output("trace", &wf_observe.trace, filtered);
}

long wf_call_exit_group(struct wf_thread *thread, struct wf_call *call) {
    if (wf_observe.stats.path || wf_observe.trace.path) {
        if (wf_swap(&ending, true))
            for (;;) wf_sys(pause); /* the first thread to exit gives the status */
        write_outputs(wf_is_filtered(thread));
    }
    return wf_syscall(call);
}

void wf_observe_exit_asleep(bool filtered) {
    write_outputs(filtered);
}
