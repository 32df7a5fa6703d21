/* weft report WHAT ARGUMENT PID VIEW: what the library and the gdb script call. It is not for
 * people. VIEW is the address of the view, and the caller provides the memory. */
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/fail.h"
#include "cli/inspect/stacks.h"
#include "cli/inspect/statistics.h"
#include "cli/inspect/trace.h"
#include "cli/number.h"
#include "cli/text.h"
#include "shim/observe/command.h"

#include <error.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* `culprit` is a thread in a cycle, or 0 if all are asleep. */
static void report_deadlock(const char *culprit) {
    int tid = (int)strtol(culprit, NULL, 10);
    struct threads threads = tid ? threads_read() : stacks_read();
    fprintf(stderr, "weft: %s - deadlock! (process %d)\n",
            tid ? "threads wait for each other" : "all threads are asleep", target.pid);
    if (tid) {
        stacks_print_cycle_of(&threads, tid, stderr);
    } else {
        stacks_print_cycles(&threads, stderr);
        stacks_print(&threads, stderr);
    }
    threads_free(&threads);
}

/* Several processes may share a stream. A single write keeps each document whole in a file, but
 * a pipe or a socket takes it in pieces, and so is locked. The program may have made it
 * non-blocking. */
static bool write_whole(int fd, const char *text, size_t size) {
    struct stat file;
    if (fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
        fcntl(fd, F_SETLKW, &(struct flock){.l_type = F_WRLCK});
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, text + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static void write_stream(void (*compose)(FILE *)) {
    signal(SIGPIPE, SIG_IGN);
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (memory) compose(memory);
    if (!memory || ferror(memory) | fclose(memory) || !write_whole(STDOUT_FILENO, text, size))
        fail(WF_COMMAND_DONE, errno, "cannot write the report of process %d", target.pid);
    free(text);
}

static void write_file(const char *path, void (*compose)(FILE *)) {
    if (strcmp(path, WF_COMMAND_OUTPUT) == 0) {
        write_stream(compose);
        return;
    }
    FILE *file = fopen(path, "we");
    if (file) compose(file);
    if (!file || ferror(file) | fclose(file))
        fail(WF_COMMAND_DONE, errno, "cannot write '%s'", path);
}

static void write_statistics(FILE *file) {
    display_json_part(statistics_read(), file);
    fputc('\n', file);
}

static void report_statistics(const char *path) {
    if (*path)
        write_file(path, write_statistics);
    else
        statistics_print(statistics_read(), stderr);
}

static void write_trace(FILE *file) {
    uint64_t dropped = trace_write(file);
    if (dropped)
        error(0, 0, "the trace of process %d is full, and %" PRIu64 " later events were dropped",
              target.pid, dropped);
}

static void report_trace(const char *path) {
    write_file(path, write_trace);
}

/* The debugger answers a line "ADDRESS SIZE" with 'y' and the bytes, or with 'n'. */
static bool ask_debugger(void *to, uintptr_t from, size_t size) {
    printf("%" PRIuPTR " %zu\n", from, size);
    return fflush(stdout) == 0 && getchar() == 'y' && fread(to, 1, size, stdin) == size;
}

static json_t *regs_to_json(const struct wf_regs *r) {
    return json_pack("{sI sI sI sI sI sI sI sI}", "rip", r->pc, "rsp", r->sp, "rbp", r->rbp, "rbx",
                     r->rbx, "r12", r->r12, "r13", r->r13, "r14", r->r14, "r15", r->r15);
}

/* The last line of the conversation. */
static void report_threads(const char *unused) {
    (void)unused;
    struct threads threads = threads_read();
    json_t *list = json_array();
    for (size_t i = 0; i < threads.count; i++) {
        const struct thread *thread = &threads.all[i];
        json_t *entry = thread_to_json(thread);
        char *heading = thread_heading(thread);
        json_object_set_new(entry, "heading", text_to_json(heading));
        free(heading);
        if (thread->has_regs) json_object_set_new(entry, "regs", regs_to_json(&thread->regs));
        json_array_append_new(list, entry);
    }
    display_json_part(list, stdout);
    putchar('\n');
    threads_free(&threads);
}

int cmd_report(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*write)(const char *argument);
    } REPORTS[] = {{"deadlock", report_deadlock},
                   {"statistics", report_statistics},
                   {"trace", report_trace},
                   {"threads", report_threads}};
    for (size_t i = 0; argc == 5 && i < wf_count(REPORTS); i++) {
        if (strcmp(argv[1], REPORTS[i].name) != 0) continue;
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL); /* the library starts it with all blocked */
        setvbuf(stderr, NULL, _IOFBF, 0);      /* the program may be writing there too */
        program_invocation_name = "weft";
        bool for_debugger = REPORTS[i].write == report_threads;
        target_adopt((int)strtol(argv[3], NULL, 10), strtoul(argv[4], NULL, 10),
                     for_debugger ? ask_debugger : target_reader(WF_COMMAND_MEMORY_FD));
        REPORTS[i].write(argv[2]);
        return WF_COMMAND_DONE;
    }
    fail(EXIT_USAGE, 0, "only weft's library and its gdb script use this command");
}
