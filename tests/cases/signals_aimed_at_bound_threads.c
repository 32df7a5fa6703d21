/* Another process's tgkill reaches a thread that has a kernel task of its own, whether that is the
 * main one or not, and whether it computes, sleeps or waits in the kernel. */
#include "case.h"
#include <dirent.h>
#include <sys/resource.h>

enum { COMPUTES, SLEEPS, WAITS_IN_KERNEL, WAYS, MARK = 7 };
static __thread volatile int signalled;

static void note_signal(int signal) {
    signalled = 1;
}

/* Only its niceness tells another process which task that is. */
static void signal_marked_task(long parent) {
    char path[64];
    nap(20);
    snprintf(path, sizeof path, "/proc/%ld/task", parent);
    DIR *tasks = opendir(path);
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        int tid = atoi(entry->d_name);
        if (tid && getpriority(PRIO_PROCESS, tid) == MARK) tgkill((pid_t)parent, tid, SIGUSR1);
    }
    closedir(tasks);
}

static void *await_signal(void *way) {
    MUST(setpriority(PRIO_PROCESS, gettid(), MARK));
    signalled = 0;
    pid_t sender = fork_to(signal_marked_task, getpid());
    for (double limit = now() + 8; !signalled;) {
        CHECK(now() < limit, "way %ld: the signal never came", (long)way);
        if ((long)way == SLEEPS) sleep(8);
        if ((long)way == WAITS_IN_KERNEL)
            clock_nanosleep(CLOCK_BOOTTIME, 0, &(struct timespec){8, 0}, NULL);
    }
    OK(reap(sender));
    return NULL;
}

int main(void) {
    if (getpriority(PRIO_PROCESS, 0) >= MARK) skip("the process is too nice already");
    handle(SIGUSR1, note_signal, 0);
    for (long way = 0; way < WAYS; way++) join(start(await_signal, way));
    CHECK(!signalled, "the main thread got another's signal");
    for (long way = 0; way < WAYS; way++) await_signal((void *)way);
    return pass();
}
