/* A child that asks to be traced has the thread that forked it as its tracer. */
#include "case.h"

#include <sys/ptrace.h>

static volatile long answer;

static void *trace_a_child(void *number) {
    pid_t child = fork();
    MUST(child);
    if (!child) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL)) _exit(77);
        kill(getpid(), SIGSTOP);
        _exit((int)answer);
    }
    int status;
    MUST(waitpid(child, &status, 0));
    if (!WIFSTOPPED(status)) skip("ptrace is not allowed");
    nap((long)number == 1 ? 700 : 1); /* long enough for an idle kernel thread to end */
    MUST(ptrace(PTRACE_POKEDATA, child, &answer, number));
    GIVES((int)ptrace(PTRACE_PEEKDATA, child, &answer, NULL), (long)number);
    MUST(ptrace(PTRACE_CONT, child, NULL, NULL));
    MUST(waitpid(child, &status, 0));
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == (long)number, "status %#x", status);
    FAILS(ptrace(PTRACE_CONT, child, NULL, NULL), ESRCH);
    return NULL;
}

int main(void) {
    pthread_t threads[6];
    start_all(threads, COUNT(threads), trace_a_child);
    trace_a_child((void *)9);
    join_all(threads, COUNT(threads));
    return pass();
}
