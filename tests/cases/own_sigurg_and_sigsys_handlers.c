/* SIGURG and SIGSYS belong to the program: its handlers see exactly the signals it
 * causes, a seccomp trap included, and installing them does not stop preemption. */
#include "case.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

enum { N = 5 };
static atomic_int count[NSIG], ready, trapped;

static void on_signal(int sig, siginfo_t *info, void *context) {
    if (sig == SIGSYS && info->si_code > 0 && info->si_syscall == SYS_getppid)
        trapped++;
    else
        count[sig]++;
}

static void *worker(void *arg) {
    for (ready++; ready < N;) {
    }
    for (int i = 0; i < 3; i++) spin(25), nap(1);
    return NULL;
}

int main(void) {
    pthread_t t[N];
    int signals[] = {SIGURG, SIGSYS};
    struct sigaction mine = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, old;
    for (int i = 0; i < 2; i++) {
        MUST(sigaction(signals[i], &mine, &old));
        CHECK(old.sa_handler == SIG_DFL, "signal %d already had a handler", signals[i]);
        MUST(sigaction(signals[i], NULL, &old));
        CHECK(old.sa_sigaction == on_signal, "signal %d reads back another handler", signals[i]);
    }
    start_all(t, N, worker);
    join_all(t, N);
    for (int i = 0; i < 2; i++) {
        int sig = signals[i];
        CHECK(count[sig] == 0, "got signal %d %d times without sending it", sig, count[sig]);
        MUST(kill(getpid(), sig));
        AWAIT(count[sig] == 1, "kill with signal %d was lost", sig);
        mask(SIG_BLOCK, sig);
        raise(sig);
        nap(5);
        CHECK(count[sig] == 1, "signal %d was delivered while blocked", sig);
        mask(SIG_UNBLOCK, sig);
        CHECK(count[sig] == 2, "signal %d was not delivered on unblocking", sig);
    }
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                &(struct sock_fprog){4, code}) < 0)
        skip("needs seccomp filters");
    syscall(SYS_getppid);
    CHECK(trapped == 1, "the seccomp trap reached the handler %d times", trapped);
    return pass();
}
