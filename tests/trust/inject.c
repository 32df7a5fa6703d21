/* usage: inject CALL {once|onwards} LIMIT PROGRAM [ARGUMENT...]
 *
 * Runs the program again and again under ptrace. In run n, the nth such system call that is made
 * from weft's own code fails, and with `onwards` every later one too. It stops after LIMIT faults,
 * or when runs keep making fewer calls. Every run must exit with 0 in time.
 *
 * A seccomp filter picks out the call. Stopping at every call instead makes a run several times
 * longer, and a longer run makes more polls and timer calls, each of which needs a run. */
#include "tests/trust/restrict.h"

#include <sys/ptrace.h>
#include <sys/user.h>

/* How many calls a run makes depends on timing, so one that falls short does not mark the end. */
enum { DEADLINE_S = 10, TRIES = 4 };

#define CALL(name, error)                                                                          \
    { #name, SYS_##name, error }
static const struct call {
    const char *name;
    unsigned nr;
    int error;
} calls[] = {
    CALL(mmap, ENOMEM),           CALL(mremap, ENOMEM),
    CALL(mprotect, ENOMEM),       CALL(madvise, ENOMEM),
    CALL(clone, EAGAIN),          CALL(epoll_create1, EMFILE),
    CALL(epoll_ctl, ENOSPC),      CALL(epoll_wait, EINTR),
    CALL(timerfd_create, ENOMEM), CALL(timerfd_settime, ENOMEM),
    CALL(signalfd4, ENOMEM),      CALL(fcntl, EMFILE),
    CALL(membarrier, ENOMEM),     CALL(openat, ENFILE),
};

static volatile pid_t child;

static void kill_child(int signal) {
    (void)signal;
    kill(child, SIGKILL);
}

struct range {
    unsigned long start, end;
};

/* Empty until the loader has mapped it. */
static struct range weft_text(pid_t task) {
    char line[1024], *dash;
    struct range text = {0};
    snprintf(line, sizeof line, "/proc/%d/maps", task);
    FILE *maps = fopen(line, "r");
    while (maps && fgets(line, sizeof line, maps)) {
        if (!strstr(line, "/libweft.so") || !strstr(line, "xp ")) continue;
        unsigned long start = strtoul(line, &dash, 16);
        text = (struct range){text.start ? text.start : start, strtoul(dash + 1, NULL, 16)};
    }
    if (maps) fclose(maps);
    return text;
}

static void launch(char **command, const struct call *call) {
    MUST(child = fork());
    if (!child) {
        MUST(dup2(open("/dev/null", O_WRONLY), 2));
        MUST(ptrace(PTRACE_TRACEME, 0, 0, 0));
        OK(raise(SIGSTOP));
        install_filter((struct rule){call->nr, ANY_ARGUMENTS, 0}, SECCOMP_RET_TRACE, 0);
        execvp(command[0], command);
        _exit(127);
    }
    GIVES(waitpid(child, NULL, 0), child);
    MUST(ptrace(PTRACE_SETOPTIONS, child, 0,
                PTRACE_O_TRACESECCOMP | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                    PTRACE_O_EXITKILL));
    MUST(ptrace(PTRACE_CONT, child, 0, 0));
    alarm(DEADLINE_S);
}

/* Returns how many such calls weft made. */
static long run(char **command, const struct call *call, long first, long last) {
    long seen = 0;
    struct range text = {0};
    launch(command, call);
    for (;;) {
        int status;
        pid_t task = waitpid(-1, &status, __WALL);
        MUST(task);
        if (!WIFSTOPPED(status)) {
            if (task != child) continue;
            CHECK(status != SIGKILL, "hangs when %s number %ld fails", call->name, first);
            CHECK(!status, "wait status %#x when %s number %ld fails", status, call->name, first);
            return seen;
        }
        int signal = WSTOPSIG(status), event = status >> 16;
        struct user_regs_struct regs;
        if (event == PTRACE_EVENT_EXEC) text = (struct range){0};
        if (event == PTRACE_EVENT_SECCOMP && !ptrace(PTRACE_GETREGS, task, 0, &regs)) {
            if (!text.end) text = weft_text(task);
            if (regs.rip >= text.start && regs.rip < text.end && ++seen >= first && seen <= last) {
                regs.orig_rax = -1; /* the kernel skips the call and keeps the result */
                regs.rax = -call->error;
                ptrace(PTRACE_SETREGS, task, 0, &regs);
            }
        }
        ptrace(PTRACE_CONT, task, 0, event || signal == SIGSTOP ? 0 : signal);
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 4, "usage: inject CALL {once|onwards} LIMIT PROGRAM [ARGUMENT...]");
    const struct call *call = calls;
    while (strcmp(call->name, argv[1]) != 0)
        CHECK(++call < calls + COUNT(calls), "cannot make %s fail", argv[1]);
    int once = strcmp(argv[2], "once") == 0;
    long limit = strtol(argv[3], NULL, 10), n = 1;
    handle(SIGALRM, kill_child, SA_RESTART);
    for (int misses = 0; n <= limit && misses < TRIES;) {
        int reached = run(argv + 4, call, n, once ? n : __LONG_MAX__) >= n;
        n += reached;
        misses = reached ? 0 : misses + 1;
    }
    CHECK(n > 1, "weft never called %s", call->name);
    dprintf(1, "ok: %ld faults\n", n - 1);
    return 0;
}
