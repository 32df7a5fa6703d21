/* System calls that weft answers itself report a bad pointer as EFAULT and a bad value as the
 * kernel does, without a crash and without running the program's SIGSEGV handler. */
#include "case.h"
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { SIGSET_BYTES = 8, NO_SUCH_TID = (1 << 28) - 1 };
static void *bad;

static void crashed(int sig) {
    FAIL("a system call raised SIGSEGV");
}
#define FAULTS(...) FAILS(syscall(__VA_ARGS__), EFAULT)
#define INVALID(...) FAILS(syscall(__VA_ARGS__), EINVAL)

static void *check(void *arg) {
    int word = 0, pair[2];
    sigset_t set = set_of(SIGUSR1);
    struct timespec wrong = {0, 1000000000};
    struct sigaction action = {0};
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(write(pair[1], "x", 1));

    FAULTS(SYS_futex, bad, FUTEX_WAIT_PRIVATE, 0, NULL);
    FAULTS(SYS_futex, bad, FUTEX_WAIT, 0, NULL);
    FAULTS(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, bad);
    FAULTS(SYS_futex, bad, FUTEX_CMP_REQUEUE_PRIVATE, 1, 1L, &word, 0);
    FAULTS(SYS_futex, &word, FUTEX_WAKE_OP_PRIVATE, 1, 1L, bad, 0);
    FAULTS(SYS_futex, bad, FUTEX_LOCK_PI_PRIVATE, 0, NULL);
    FAULTS(SYS_nanosleep, bad, NULL);
    FAULTS(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, bad, NULL);
    FAULTS(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, bad);
    FAULTS(SYS_rt_sigprocmask, SIG_BLOCK, bad, NULL, SIGSET_BYTES);
    FAULTS(SYS_rt_sigprocmask, SIG_BLOCK, NULL, bad, SIGSET_BYTES);
    FAULTS(SYS_rt_sigaction, SIGUSR1, bad, NULL, SIGSET_BYTES);
    FAULTS(SYS_rt_sigaction, SIGUSR1, NULL, bad, SIGSET_BYTES);
    FAULTS(SYS_rt_sigpending, bad, SIGSET_BYTES);
    FAULTS(SYS_rt_sigsuspend, bad, SIGSET_BYTES);
    FAULTS(SYS_rt_sigtimedwait, &set, NULL, bad, SIGSET_BYTES);
    FAULTS(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGUSR1, bad);
    FAULTS(SYS_sigaltstack, bad, NULL);
    FAULTS(SYS_sigaltstack, NULL, bad);
    FAULTS(SYS_prctl, PR_SET_NAME, bad);
    FAULTS(SYS_sched_getaffinity, gettid(), sizeof(cpu_set_t), bad);
    FAULTS(SYS_poll, bad, 1, -1);
    FAULTS(SYS_ppoll, NULL, 0, bad, NULL, SIGSET_BYTES);
    FAULTS(SYS_select, 1, bad, NULL, NULL, NULL);
    FAULTS(SYS_pselect6, 0, NULL, NULL, NULL, NULL, bad);
    FAULTS(SYS_read, pair[0], bad, 1);
    FAULTS(SYS_write, pair[0], bad, 1);
    FAULTS(SYS_readv, pair[0], bad, 1);
    FAULTS(SYS_recvmsg, pair[0], bad, 0);
    FAULTS(SYS_sendmsg, pair[0], bad, 0);
    FAULTS(SYS_openat, AT_FDCWD, bad, O_RDONLY);
    FAULTS(SYS_execve, bad, NULL, NULL);
    FAULTS(SYS_clone3, bad, 64);

    INVALID(SYS_futex, (char *)&word + 1, FUTEX_WAIT_PRIVATE, 0, NULL);
    INVALID(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &wrong);
    INVALID(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL, 0);
    INVALID(SYS_nanosleep, &wrong, NULL);
    INVALID(SYS_rt_sigprocmask, 99, &set, NULL, SIGSET_BYTES);
    INVALID(SYS_rt_sigprocmask, SIG_BLOCK, &set, NULL, 4);
    INVALID(SYS_rt_sigaction, SIGKILL, &action, NULL, SIGSET_BYTES);
    INVALID(SYS_tgkill, getpid(), gettid(), 65);
    FAILS(syscall(SYS_tgkill, getpid(), NO_SUCH_TID, 0), ESRCH);
    FAILS(syscall(SYS_read, -1, &word, 1), EBADF);
    FAILS(syscall(100000), ENOSYS);
    return NULL;
}

int main(void) {
    bad = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, crashed, 0);
    join(start(check, 0));
    mask(SIG_BLOCK, SIGSEGV);
    check(NULL);
    return pass();
}
