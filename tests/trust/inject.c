/* usage: inject CALL {once|onwards} LIMIT PROGRAM [ARGUMENT...]
 *
 * Runs the program again and again under ptrace. In run n, the nth such system call that is made
 * from weft's own code fails, and with `onwards` every later one too. It stops after LIMIT runs,
 * or when a run makes fewer calls. Every run must exit with 0 in time. */
#include "tests/cases/case.h"

#include <sys/ptrace.h>
#include <sys/user.h>

enum { DEADLINE_S = 10 };

#define CALL(name, error)                                                                          \
    { #name, SYS_##name, error }
static const struct call {
    const char *name;
    unsigned long nr;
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

static int in_weft(pid_t task, unsigned long address) {
    char line[1024];
    int inside = 0;
    snprintf(line, sizeof line, "/proc/%d/maps", task);
    FILE *maps = fopen(line, "r");
    while (maps && fgets(line, sizeof line, maps)) {
        char *dash;
        if (address >= strtoul(line, &dash, 16) && address < strtoul(dash + 1, NULL, 16))
            inside = strstr(line, "/libweft.so") != NULL;
    }
    if (maps) fclose(maps);
    return inside;
}

static void launch(char **command) {
    MUST(child = fork());
    if (!child) {
        MUST(dup2(open("/dev/null", O_WRONLY), 2));
        MUST(ptrace(PTRACE_TRACEME, 0, 0, 0));
        execvp(command[0], command);
        _exit(127);
    }
    GIVES(waitpid(child, NULL, 0), child);
    MUST(ptrace(PTRACE_SETOPTIONS, child, 0,
                PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                    PTRACE_O_EXITKILL));
    MUST(ptrace(PTRACE_SYSCALL, child, 0, 0));
    alarm(DEADLINE_S);
}

/* Returns how many such calls weft made. */
static long run(char **command, const struct call *call, long first, long last) {
    long seen = 0;
    launch(command);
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
        int signal = WSTOPSIG(status);
        struct user_regs_struct regs;
        if (signal == (SIGTRAP | 0x80) && !ptrace(PTRACE_GETREGS, task, 0, &regs) &&
            regs.orig_rax == call->nr && (long)regs.rax == -ENOSYS && in_weft(task, regs.rip) &&
            ++seen >= first && seen <= last) {
            regs.orig_rax = -1; /* the kernel skips the call and keeps the result */
            regs.rax = -call->error;
            ptrace(PTRACE_SETREGS, task, 0, &regs);
        }
        int is_ours = (signal & 0x7f) == SIGTRAP && (signal & 0x80 || status >> 16);
        ptrace(PTRACE_SYSCALL, task, 0, is_ours || signal == SIGSTOP ? 0 : signal);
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
    while (n <= limit && run(argv + 4, call, n, once ? n : __LONG_MAX__) >= n) n++;
    CHECK(n > 1, "weft never called %s", call->name);
    dprintf(1, "ok: %ld faults\n", n - 1);
    return 0;
}
