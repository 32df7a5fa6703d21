/* A stop signal, sent to the process or raised in a thread, stops all threads and shows in
 * waitpid. SIGCONT resumes them, and their blocked calls carry on without EINTR. */
#include "case.h"
#include <sys/mman.h>
#include <sys/prctl.h>

enum { BUSY = 3 };
static struct {
    atomic_long steps[BUSY];
    atomic_int continued, done;
} * shared;
static int orders[2];

static void on_continue(int sig) {
    shared->continued++;
}
static void *busy(void *i) {
    while (!shared->done) shared->steps[(long)i]++;
    return NULL;
}
static void *obey(void *arg) {
    mask(SIG_BLOCK, SIGCONT);
    for (char sig; read(orders[0], &sig, 1) == 1;) OK(raise(sig));
    CHECK(shared->done, "read ended early: %m");
    return NULL;
}

static void job(long arg) {
    pthread_t t[BUSY];
    close(orders[1]);
    MUST(setpgid(0, 0)); /* the kernel does not stop an orphaned group with SIGTSTP */
    MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
    handle(SIGCONT, on_continue, 0);
    start_all(t, BUSY, busy);
    join(start(obey, 0));
    join_all(t, BUSY);
}

static long all_steps(void) {
    long sum = 0;
    for (int i = 0; i < BUSY; i++) sum += shared->steps[i];
    return sum;
}

int main(void) {
    static const char stops[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(pipe(orders));
    pid_t pid = fork_to(job, 0);
    for (int round = 0, status; round < 2 * COUNT(stops); round++) {
        const char *sig = &stops[round / 2];
        for (int i = 0; i < BUSY; i++) {
            long seen = shared->steps[i];
            AWAIT(shared->steps[i] > seen, "a thread does not run in round %d", round);
        }
        MUST(round % 2 ? write(orders[1], sig, 1) : kill(pid, *sig));
        MUST(waitpid(pid, &status, WUNTRACED));
        CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == *sig, "status %#x for signal %d", status,
              *sig);
        long frozen = all_steps();
        nap(20);
        CHECK(all_steps() == frozen, "a thread runs in a stopped process");
        MUST(kill(pid, SIGCONT));
        AWAIT(shared->continued == round + 1, "the SIGCONT handler did not run");
    }
    shared->done = 1;
    close(orders[1]);
    GIVES(reap(pid), 0);
    wake_weft();
    return pass();
}
