#include "cli/inspect/target.h"

#include "cli/fail.h"
#include "cli/number.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct target target;
static int memory_fd = -1;

error_t target_parse_pid(int key, char *arg, struct argp_state *state, int *pid) {
    if (key == ARGP_KEY_NO_ARGS) argp_error(state, "no process id given");
    if (key != ARGP_KEY_ARG || state->arg_num > 0) return ARGP_ERR_UNKNOWN;
    *pid = (int)number_whole(state, "PID", arg, 1, INT_MAX);
    return 0;
}

static bool read_memory(void *to, uintptr_t from, size_t size) {
    return pread(memory_fd, to, size, (off_t)from) == (ssize_t)size;
}

wf_peek *target_reader(int fd) {
    memory_fd = fd;
    return read_memory;
}

bool target_has_ended(void) {
    char byte;
    return !target.read(&byte, (uintptr_t)target.view.self, 1);
}

void target_get(void *to, const void *from, size_t size) {
    if (target.read(to, (uintptr_t)from, size)) return;
    if (target_has_ended()) fail(EXIT_FAILURE, 0, "process %d has ended", target.pid);
    fail(EXIT_FAILURE, 0, "weft's records in process %d are damaged", target.pid);
}

void target_adopt(int pid, uintptr_t view, wf_peek *read) {
    target = (struct target){.pid = pid, .read = read};
    struct wf_view *own = &target.view;
    target_get(own, (void *)view, offsetof(struct wf_view, process));
    if (strncmp(own->version, PACKAGE_VERSION, sizeof own->version) != 0)
        fail(EXIT_FAILURE, 0,
             "process %d runs under weft %.*s, but this is weft %s: use that version's command",
             pid, (int)sizeof own->version, own->version, PACKAGE_VERSION);
    if (own->layout != WF_VIEW_LAYOUT)
        fail(EXIT_FAILURE, 0,
             "process %d runs under another build of weft %s: use that build's command", pid,
             PACKAGE_VERSION);
    target_get(own, (void *)view, sizeof *own);
    target_get(&target.awake, &own->process->awake, sizeof target.awake);
    target_get(own, (void *)view, sizeof *own); /* it may have woken between the two */
}

static _Noreturn void fail_to_open(int pid) {
    if (errno == ENOENT)
        fail(EXIT_FAILURE, 0, "there is no process %d%s", pid,
             wf_is_virtual_tid(pid) ? "; that looks like a thread's id, so give its process's"
                                    : "");
    if (errno == ESRCH) fail(EXIT_FAILURE, 0, "process %d has ended, or is the kernel's", pid);
    if (errno == EACCES || errno == EPERM)
        fail(EXIT_FAILURE, 0,
             "no permission to read process %d: that takes root, or the same user and a "
             "kernel.yama.ptrace_scope of 0",
             pid);
    fail(EXIT_FAILURE, errno, "cannot read process %d", pid);
}

static int open_in_proc(int pid, const char *name) {
    char *path = format("/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) fail_to_open(pid);
    free(path);
    return fd;
}

static uintptr_t view_between(uintptr_t start, uintptr_t end) {
    struct wf_view view;
    for (uintptr_t at = start; at < end; at += _Alignof(struct wf_view))
        if (read_memory(&view, at, offsetof(struct wf_view, version)) &&
            (uintptr_t)view.self == at && memcmp(view.magic, WF_VIEW_MAGIC, sizeof view.magic) == 0)
            return at;
    return 0;
}

/* In memory and not by its symbol, since the library's file may have been replaced. */
static uintptr_t find_view(int pid) {
    FILE *maps = fdopen(open_in_proc(pid, "maps"), "r");
    char *line = NULL;
    uintptr_t view = 0;
    for (size_t size = 0; !view && getline(&line, &size, maps) > 0;) {
        char *rest;
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (strncmp(rest, " rw", 3) == 0 && strstr(basename(rest), "libweft"))
            view = view_between(start, end);
    }
    free(line);
    fclose(maps);
    return view;
}

void target_open(int pid) {
    wf_peek *read = target_reader(open_in_proc(pid, "mem"));
    uintptr_t view = find_view(pid);
    if (!view)
        fail(EXIT_FAILURE, 0, "process %d does not run under weft: start it with 'weft run'", pid);
    target_adopt(pid, view, read);
    if (!target.awake)
        fail(EXIT_FAILURE, 0,
             "weft is loaded in process %d, but has no threads to show: the process has made "
             "none, or runs on native threads",
             pid);
}

int64_t target_stamp(void) {
    if (!target.awake) return 0;
    uint64_t scale;
    target_get(&scale, target.view.stamp_scale, sizeof scale);
    if (scale) return wf_cycles_to_stamp(wf_cycles(), scale);
    int64_t offset;
    struct timespec now;
    target_get(&offset, target.view.stamp_offset, sizeof offset);
    clock_gettime(CLOCK_MONOTONIC, &now);
    return wf_nanoseconds(&now) + offset;
}

void target_each_thread(void (*visit)(const struct wf_thread *copy, uintptr_t address, void *data),
                        void *data) {
    if (!target.awake) return;
    const struct wf_g_table *table = &target.view.gs;
    uint32_t count;
    target_get(&count, table->count, sizeof count);
    char *copies = allocate(table->slab_gs, table->stride), *slab;
    for (uint32_t index = 0; index < count / table->slab_gs; index++) {
        target_get(&slab, &table->slabs[index], sizeof slab);
        target_get(copies, slab, (size_t)table->slab_gs * table->stride);
        for (size_t at = 0; at < (size_t)table->slab_gs * table->stride; at += table->stride) {
            const struct wf_thread *copy = (struct wf_thread *)(copies + at);
            if (copy->g.tid) visit(copy, (uintptr_t)slab + at, data);
        }
    }
    free(copies);
}

struct totals target_totals(void) {
    struct totals totals = {0};
    struct wf_m m;
    target_get(&m.next, &target.view.sched->all_ms, sizeof(void *));
    while (m.next) {
        target_get(&m, m.next, sizeof m);
#define WF_COUNTER(name) totals.count.name += m.count.name;
#include "runtime/core/counters.def"
#undef WF_COUNTER
        for (size_t i = 0; i < WF_DELAY_CLASSES; i++) totals.log.delays[i] += m.log.delays[i];
        totals.log.dropped += m.log.dropped;
        totals.live_ms += m.tid != 0;
    }
    return totals;
}
