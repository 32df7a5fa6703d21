/* exec from a non-main thread keeps the pid and that thread's mask, pending and ignored signals,
 * and passes on no stray descriptor. A failed exec harms nothing. daemon works from a thread. */
#include "case.h"

enum { N = 4, MAX_FD = 1024 };
static char *self;
static int report[2];

static int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < MAX_FD; fd++) count += fcntl(fd, F_GETFD) >= 0;
    return count;
}
static void *bystander(void *i) {
    for (;;) (long)i % 2 ? nap(1) : spin(1);
    return NULL;
}

static char pid_text[16], descriptors_text[16];
static void *execer(void *keep_environment) {
    char *argv[] = {self, pid_text, descriptors_text, NULL};
    mask(SIG_BLOCK, SIGUSR1);
    mask(SIG_BLOCK, SIGSYS);
    OK(raise(SIGUSR1));
    signal(SIGHUP, SIG_IGN);
    FAILS(execv("/nonexistent", argv), ENOENT);
    wake_weft();
    execve(self, argv, keep_environment ? environ : argv + 3);
    FAIL("execve: %m");
}

static int after_exec(char **argv) {
    CHECK(getpid() == atoi(argv[1]) && gettid() == getpid(), "the ids changed across exec");
    GIVES(open_descriptors(), atoi(argv[2]));
    CHECK(blocked() == (BIT(SIGUSR1) | BIT(SIGSYS)), "the mask is %#lx", blocked());
    CHECK(is_pending(SIGUSR1), "the thread's pending signal was lost");
    CHECK(signal(SIGHUP, SIG_DFL) == SIG_IGN, "an ignored signal is no longer ignored");
    wake_weft();
    return 42;
}

static void exec_from_thread(long keep_environment) {
    pthread_t t[N];
    snprintf(pid_text, sizeof pid_text, "%d", getpid());
    snprintf(descriptors_text, sizeof descriptors_text, "%d", open_descriptors());
    start_all(t, N, bystander);
    join(start(execer, keep_environment));
}

static void *daemonise(void *arg) {
    MUST(daemon(1, 1));
    alarm(10); /* it has left the runner's session */
    CHECK(getsid(0) == getpid() && gettid() == getpid(), "the daemon does not lead its session");
    wake_weft();
    MUST(write(report[1], "x", 1));
    return NULL;
}
static void daemon_from_thread(long arg) {
    pthread_t t[N];
    start_all(t, N, bystander);
    join(start(daemonise, 0));
    FAIL("daemon returned in the parent");
}

int main(int argc, char **argv) {
    char byte;
    if (argc == 3) return after_exec(argv);
    self = argv[0];
    GIVES(reap(fork_to(exec_from_thread, 1)), 42);
    GIVES(reap(fork_to(exec_from_thread, 0)), 42);
    MUST(pipe(report));
    GIVES(reap(fork_to(daemon_from_thread, 0)), 0);
    close(report[1]);
    GIVES(read(report[0], &byte, 1), 1);
    GIVES(read(report[0], &byte, 1), 0); /* the daemon ends with its only thread */
    wake_weft();
    return pass();
}
