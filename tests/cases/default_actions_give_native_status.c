/* A signal left at its default, a fault, abort or exit in any thread ends the whole process with
 * the native status, however busy the other threads are. Signals ignored by default do nothing. */
#include "case.h"
#include <sys/mman.h>

enum { BUSY = 4 };
enum way { FROM_OUTSIDE, RAISED, UNBLOCKED, FAULT, BLOCKED_FAULT, TRAP, ABORT, EXIT };
static const struct ending {
    enum way way;
    int sig;
} endings[] = {
    {FROM_OUTSIDE, SIGINT},   {FROM_OUTSIDE, SIGTERM},
    {FROM_OUTSIDE, SIGSYS},   {FROM_OUTSIDE, SIGSEGV},
    {FROM_OUTSIDE, 40},       {RAISED, SIGUSR1},
    {RAISED, SIGSYS},         {RAISED, SIGKILL},
    {UNBLOCKED, SIGHUP},      {FAULT, SIGSEGV},
    {BLOCKED_FAULT, SIGSEGV}, {TRAP, SIGILL},
    {ABORT, SIGABRT},         {EXIT, 0},
};
static int ready[2];

static void *busy(void *arg) {
    for (;;) spin(100);
    return NULL;
}
static void never(int sig) {
    FAIL("the handler of a blocked fault ran");
}

static void *end(void *index) {
    struct ending ending = endings[(long)index];
    volatile int *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    OK(raise(SIGCHLD));
    OK(raise(SIGURG));
    MUST(kill(getpid(), SIGWINCH));
    if (ending.way == UNBLOCKED || ending.way == BLOCKED_FAULT) mask(SIG_BLOCK, ending.sig);
    if (ending.way == UNBLOCKED) OK(raise(ending.sig));
    if (ending.way == BLOCKED_FAULT) handle(ending.sig, never, 0);
    MUST(write(ready[1], "x", 1));
    switch (ending.way) {
    case FROM_OUTSIDE: return busy(NULL);
    case RAISED: raise(ending.sig); break;
    case UNBLOCKED: mask(SIG_UNBLOCK, ending.sig); break;
    case FAULT:
    case BLOCKED_FAULT: *forbidden = 1; break;
    case TRAP: __builtin_trap();
    case ABORT: abort();
    case EXIT: exit(42);
    }
    FAIL("the thread outlived signal %d", ending.sig);
}

static void victim(long index) {
    pthread_t t[BUSY];
    start_all(t, BUSY, busy);
    join(start(end, index));
}

int main(void) {
    for (int i = 0, status; i < COUNT(endings); i++) {
        char byte;
        MUST(pipe(ready));
        pid_t pid = fork_to(victim, i);
        close(ready[1]);
        CHECK(read(ready[0], &byte, 1) == 1, "ending %d came too early", i);
        close(ready[0]);
        if (endings[i].way == FROM_OUTSIDE) MUST(kill(pid, endings[i].sig));
        MUST(waitpid(pid, &status, 0));
        int expected = endings[i].way == EXIT ? W_EXITCODE(42, 0) : endings[i].sig;
        CHECK((status & ~WCOREFLAG) == expected, "ending %d: status %#x, not %#x", i, status,
              expected);
        if (i == COUNT(endings) / 2) wake_weft(); /* the later children have a threaded parent */
    }
    return pass();
}
