/* The program must not notice the child. One that has no exit signal raises no SIGCHLD and is
 * hidden from wait, but exec takes that away again. So such a child stays between the two: it
 * shares this memory, starts the command, and passes its exit status on. */
#include "shim/observe/command.h"

#include "runtime/base/signals.h"
#include "runtime/base/text.h"
#include "runtime/mem/ranges.h"
#include "shim/observe/observe.h"
#include "shim/observe/view.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/wait.h>

#define STACK_SIZE (16 * 1024)
#define PATH_SIZE 4096
#define NOT_STARTED 127

struct wf_launch {
    char middle_stack[STACK_SIZE], command_stack[STACK_SIZE];
    char folder[PATH_SIZE], path[PATH_SIZE]; /* the library's, and the command's */
    char argument[PATH_SIZE], pid[16], view[24];
    const char *what;
    int output, errors;
};

static _Noreturn void end_task(long status) {
    for (;;) wf_sys(exit, status);
}

static void note_own_folder(const char *mapping, void *argument) {
    struct wf_launch *launch = argument;
    struct wf_range range;
    uintptr_t own = (uintptr_t)note_own_folder;
    if (!wf_range_parse(mapping, &range) || own < range.start || own >= range.end) return;
    const char *path = wf_find(mapping, '/'), *name = wf_find(path, '\0');
    while (name > path && *name != '/') name--;
    wf_format(launch->folder, sizeof launch->folder, "%.*s", (int)(name - path), path);
}

static void execute(void *argument) {
    static const char *const places[] = {BINDIR_FROM_LIBDIR, ".." /* in a build tree */};
    struct wf_launch *launch = argument;
    const char *arguments[] = {"weft",      "report",     launch->what, launch->argument,
                               launch->pid, launch->view, NULL};
    for (size_t i = 0; i < wf_count(places) && launch->folder[0]; i++) {
        wf_format(launch->path, sizeof launch->path, "%s/%s/weft", launch->folder, places[i]);
        wf_sys(execve, launch->path, arguments, &arguments[wf_count(arguments) - 1]);
    }
    end_task(NOT_STARTED);
}

/* Leaves the command nothing of the program's but the two that it writes to. */
static bool set_descriptors(const struct wf_launch *launch) {
    int sources[] = {-1, launch->output, launch->errors};
    for (int fd = 0; fd < 3; fd++) {
        if (sources[fd] < 0) continue;
        wf_sys(dup2, sources[fd], fd);
        wf_sys(fcntl, fd, F_SETFD, 0);
    }
    wf_sys(close_range, WF_COMMAND_MEMORY_FD, ~0U, 0);
    for (int fd = 0; fd < 3; fd++) {
        if (sources[fd] >= 0) continue;
        wf_sys(close, fd);
        wf_sys(open, "/dev/null", O_RDWR);
    }
    return wf_sys(open, "/proc/self/mem", O_RDONLY) == WF_COMMAND_MEMORY_FD;
}

static void run_middle(void *argument) {
    struct wf_launch *launch = argument;
    wf_sys(rt_sigaction, SIGCHLD, &(struct wf_sigaction){0}, NULL, sizeof(uint64_t));
    if (!set_descriptors(launch)) end_task(NOT_STARTED);
    wf_each_line("/proc/self/maps", note_own_folder, launch);
    char *top = launch->command_stack + STACK_SIZE;
    struct wf_call call = {SYS_clone, {CLONE_VM | CLONE_VFORK | SIGCHLD, (long)top}};
    long pid = wf_syscall_clone(&call, top, execute, launch);
    int status = -1;
    if (pid > 0) wf_sys(wait4, pid, &status, 0, NULL);
    end_task(WIFEXITED(status) ? WEXITSTATUS(status) : NOT_STARTED);
}

struct wf_command wf_command_start_with(const char *what, const char *argument, int output,
                                        int errors, bool filtered) {
    struct wf_launch *launch =
        filtered || wf_observe.privileged ? NULL : wf_pages_map(sizeof *launch);
    if (!launch) return (struct wf_command){0};
    launch->what = what;
    launch->output = output;
    launch->errors = errors;
    wf_format(launch->argument, sizeof launch->argument, "%s", argument);
    wf_format(launch->pid, sizeof launch->pid, "%ld", wf_sys(getpid));
    wf_format(launch->view, sizeof launch->view, "%lu", (uintptr_t)&weft_view);
    char *top = launch->middle_stack + STACK_SIZE;
    struct wf_call call = {SYS_clone, {CLONE_VM | CLONE_UNTRACED, (long)top}};
    uint64_t mask = wf_set_task_mask(~0UL);
    long pid = wf_syscall_clone(&call, top, run_middle, launch);
    wf_set_task_mask(mask);
    if (pid > 0) return (struct wf_command){pid, launch};
    wf_pages_unmap(launch, sizeof *launch);
    return (struct wf_command){0};
}

enum wf_command_state wf_command_wait(struct wf_command *command, bool block) {
    if (!command->pid) return WF_COMMAND_FAILED;
    int status = 0; /* stays so if the program, asking for every kind of child, took it first */
    long result;
    do result = wf_sys(wait4, command->pid, &status, __WCLONE | (block ? 0 : WNOHANG), NULL);
    while (result == -EINTR);
    if (!result) return WF_COMMAND_RUNNING;
    wf_pages_unmap(command->launch, sizeof *command->launch);
    command->pid = 0;
    return status == WF_COMMAND_DONE ? WF_COMMAND_SUCCEEDED : WF_COMMAND_FAILED;
}
