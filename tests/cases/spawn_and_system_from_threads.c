/* posix_spawn, vfork, system and popen work from several threads at once. A spawned program
 * starts with exactly its own thread's signal mask, whether or not it inherits the environment. */
#include "case.h"
#include <spawn.h>

enum { N = 4 };
static char *self;

static int run_vforked(char **args, char **env) {
    pid_t pid = vfork();
    if (pid == 0) {
        execve(self, args, env);
        _exit(127);
    }
    MUST(pid);
    return reap(pid);
}

static void *worker(void *arg) {
    int own[N] = {SIGUSR1, SIGURG, SIGSYS, SIGTERM}, sig = own[(long)arg], status;
    char bits[32], line[32], *args[] = {self, bits, NULL}, *empty[] = {NULL};
    mask(SIG_SETMASK, sig);
    snprintf(bits, sizeof bits, "%lx", BIT(sig));
    for (int round = 0; round < 4; round++, nap(1)) {
        char **env = round % 2 ? empty : environ;
        pid_t pid;
        CHECK(posix_spawn(&pid, self, NULL, NULL, args, env) == 0, "posix_spawn failed");
        CHECK((status = reap(pid)) == 42, "the spawned program ended with %d", status);
        CHECK((status = run_vforked(args, env)) == 42, "the vforked program ended with %d", status);
        CHECK(posix_spawn(&pid, "", NULL, NULL, args, env) == ENOENT,
              "a failed spawn was not reported");
        CHECK((status = system("exit 3")) == W_EXITCODE(3, 0), "system returned %#x", status);
        FILE *f = popen("echo hello", "r");
        CHECK(f && fgets(line, sizeof line, f) && !strcmp(line, "hello\n") && !pclose(f),
              "popen failed");
        CHECK(blocked() == BIT(sig), "the thread's own mask became %lx", blocked());
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t t[N];
    if (argc > 1) {
        CHECK(blocked() == strtoul(argv[1], NULL, 16), "started with mask %lx, not %s", blocked(),
              argv[1]);
        CHECK(signal(SIGHUP, SIG_DFL) == SIG_IGN, "an ignored signal was not inherited");
        return 42;
    }
    self = argv[0];
    signal(SIGHUP, SIG_IGN);
    mask(SIG_SETMASK, SIGUSR2);
    start_all(t, N, worker);
    join_all(t, N);
    return pass();
}
