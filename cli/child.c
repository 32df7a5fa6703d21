#include "cli/child.h"

#include "cli/fail.h"
#include "cli/preload.h"
#include "cli/program.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Looks at the child begin often, for short programs, and thin out so as not to disturb it. */
enum { FIRST_LOOK_NS = 1000000, SLOWEST_LOOK_NS = 20000000 };

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double timeval_ns(struct timeval time) {
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

FILE *child_capture(void) {
    FILE *file = tmpfile();
    if (!file) fail(EXIT_OWN_FAILURE, errno, "cannot make a temporary file");
    fail_if_negative(fcntl(fileno(file), F_SETFD, FD_CLOEXEC), "set up a temporary file");
    return file;
}

static void pin_to_this_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(fail_if_negative(sched_getcpu(), "find the current CPU"), &one);
    fail_if_negative(sched_setaffinity(0, sizeof one, &one), "pin to one CPU");
}

static void redirect(int from, int to) {
    fail_if_negative(dup2(from, to), "redirect the program");
}

/* Runs in the forked child. A failed exec sends its errno down the report pipe. */
static _Noreturn void become(const struct child *child, const sigset_t *mask, int report) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (child->pinned) pin_to_this_cpu();
    preload_set(child->library);
    if (child->library) set_variable("WEFT_STRICT", "1");
    redirect((int)fail_if_negative(open(child->input, O_RDONLY | O_CLOEXEC), "reopen the input"),
             STDIN_FILENO);
    redirect(fileno(child->output), STDOUT_FILENO);
    if (child->errors) redirect(fileno(child->errors), STDERR_FILENO);

    execvp(child->command[0], child->command);
    int code = errno;
    fail_if_negative(write(report, &code, sizeof code), "report a failed exec");
    _exit(EXIT_CANNOT_RUN);
}

static pid_t start(const struct child *child, const sigset_t *mask) {
    int report[2], code;
    fail_if_negative(pipe2(report, O_CLOEXEC), "make a pipe");
    (void)fflush(stdout); /* or the child could write it again; errors show at exit */
    pid_t pid = (pid_t)fail_if_negative(fork(), "fork");
    if (pid == 0) become(child, mask, report[1]);
    close(report[1]);
    if (read(report[0], &code, sizeof code) == sizeof code)
        program_failed_to_start(child->command[0], code);
    close(report[0]);
    return pid;
}

/* Counts a process's kernel threads and those of its main thread's descendants. Asking every
 * thread for its children would take long enough to slow the program down.
 */
static long kernel_threads(long pid) {
    char *tasks = format("/proc/%ld/task", pid), *list = format("%s/%ld/children", tasks, pid);
    struct stat folder; /* it has a link for each thread, and the usual two */
    long count = stat(tasks, &folder) == 0 ? (long)folder.st_nlink - 2 : 0;
    FILE *children = fopen(list, "re");
    if (children) {
        char *word = NULL;
        for (size_t size = 0; getdelim(&word, &size, ' ', children) > 0;)
            count += kernel_threads(strtol(word, NULL, 10));
        free(word);
        (void)fclose(children);
    }
    free(list);
    free(tasks);
    return count;
}

struct outcome child_run(const struct child *child) {
    sigset_t ended, mask;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ended, &mask);
    (void)signal(SIGCHLD,
                 SIG_DFL); /* if it was inherited as ignored, nothing could be waited for */

    struct outcome outcome = {.peak_threads = 1};
    struct rusage usage;
    double started = now_ns();
    pid_t pid = start(child, &mask);
    struct timespec pause = {.tv_nsec = child->count_threads ? FIRST_LOOK_NS : SLOWEST_LOOK_NS};
    while (fail_if_negative(wait4(pid, &outcome.status, WNOHANG, &usage), "wait") == 0) {
        double threads = child->count_threads ? (double)kernel_threads(pid) : 0;
        if (threads > outcome.peak_threads) outcome.peak_threads = threads;
        if (child->timeout_s > 0 && now_ns() - started > child->timeout_s * 1e9)
            outcome.timed_out = kill(pid, SIGKILL) == 0;
        sigtimedwait(&ended, NULL, &pause);
        if (pause.tv_nsec < SLOWEST_LOOK_NS) pause.tv_nsec += pause.tv_nsec / 8;
    }
    outcome.wall_ns = now_ns() - started;
    sigprocmask(SIG_SETMASK, &mask, NULL);

    outcome.cpu_ns = timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    outcome.context_switches = (double)(usage.ru_nvcsw + usage.ru_nivcsw);
    outcome.peak_bytes = 1024 * (double)usage.ru_maxrss;
    rewind(child->output);
    if (child->errors) rewind(child->errors);
    return outcome;
}

char *child_describe_end(const struct outcome *outcome) {
    int status = outcome->status;
    if (outcome->timed_out) return format("timed out");
    if (WIFSIGNALED(status))
        return format("signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return format("exit status %d", WEXITSTATUS(status));
}
