/* A seccomp filter that comes after the first thread treats the program as it natively would. A
 * list of only the program's own calls is survived; a forbidden call is refused even if it is one
 * that weft answers, or makes itself; and a thread that is killed dies alone. */
#include "sockets.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>

enum { THREADS = 8 };
#define TO_ALL SECCOMP_FILTER_FLAG_TSYNC
#define REFUSE (SECCOMP_RET_ERRNO | EACCES)
#define LIST(...)                                                                                  \
    (const int[]) {                                                                                \
        __VA_ARGS__, -1                                                                            \
    }

static int ends[2];
static atomic_int handled;

static void filter(const int *calls, unsigned if_listed, unsigned if_not, unsigned flags) {
    struct sock_filter steps[64] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (; *calls >= 0; calls++) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *calls, 0, 1);
        steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_listed);
    }
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_IMM, if_not);
    steps[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_A, 0);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){length, steps}));
}

static void note_signal(int signal) {
    handled = signal;
}

static long serve(long unused) {
    while (read_byte(ends[0]) < 0) CHECK(errno == EINTR, "read: %m");
    nap(5);
    spin(10);
    return 0;
}

static void confine_a_server(long action) {
    struct call servers[THREADS];
    MUST(pipe(ends));
    handle(SIGTERM, note_signal, 0);
    for (int i = 0; i < THREADS; i++) block_in(&servers[i], serve, 0);
    filter(LIST(SYS_read, SYS_write, SYS_futex, SYS_clock_nanosleep, SYS_clock_gettime, SYS_exit,
                SYS_exit_group, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_madvise, SYS_munmap,
                SYS_getpid, SYS_kill),
           SECCOMP_RET_ALLOW, (unsigned)action, TO_ALL);
    for (int i = 0; i < THREADS; i++) MUST(write(ends[1], "x", 1));
    MUST(kill(getpid(), SIGTERM));
    AWAIT(handled, "the signal never came");
    for (int i = 0; i < THREADS; i++) join(servers[i].thread);
}

static void *only_write(void *unused) {
    filter(LIST(SYS_read, SYS_write, SYS_exit, SYS_clock_gettime), SECCOMP_RET_ALLOW,
           SECCOMP_RET_KILL_PROCESS, 0);
    spin(10);
    MUST(write(ends[1], "x", 1));
    syscall(SYS_exit, 0);
    return unused;
}

static void confine_one_thread(long unused) {
    MUST(pipe(ends));
    pthread_t thread = start(only_write, 0);
    GIVES(read_byte(ends[0]), 'x');
    join(thread);
}

static void forbid_calls_that_weft_knows(long flags) {
    pthread_t thread;
    wake_weft();
    filter(LIST(SYS_clone, SYS_clone3, SYS_gettid, SYS_sched_getaffinity, SYS_clock_nanosleep,
                SYS_getrusage, SYS_tgkill),
           REFUSE, SECCOMP_RET_ALLOW, (unsigned)flags);
    GIVES(pthread_create(&thread, NULL, identity, NULL), EACCES);
    FAILS(syscall(SYS_gettid), EACCES);
    FAILS(usleep(1), EACCES);
    FAILS(syscall(SYS_getrusage, 0, NULL), EACCES);
    FAILS(tgkill(getpid(), getpid(), 0), EACCES);
    FAILS(fork(), EACCES);
}

static void *break_the_rule(void *how) {
    if ((long)how == 0) filter(LIST(SYS_getppid), SECCOMP_RET_KILL_THREAD, SECCOMP_RET_ALLOW, 0);
    if ((long)how == 2 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
        return NULL; /* under a filter */
    getppid();
    FAIL("the thread was not killed");
}

static void lose_a_thread(long how) {
    wake_weft();
    if (how == 1) filter(LIST(SYS_getppid), SECCOMP_RET_KILL_THREAD, SECCOMP_RET_ALLOW, TO_ALL);
    join(start(break_the_rule, how));
    wake_weft();
}

static void lose_the_last_thread(long unused) {
    wake_weft();
    nap(20); /* natively the joined thread lingers for a moment */
    break_the_rule(0);
}

static void fail_to_install(long unused) {
    struct sock_filter off_the_end = BPF_STMT(BPF_LD | BPF_IMM, 0),
                       unknown[] = {BPF_STMT(0xff, 0), BPF_STMT(BPF_RET | BPF_K, 0)};
    wake_weft();
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    FAILS(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, TO_ALL,
                  &(struct sock_fprog){1, &off_the_end}),
          EINVAL);
    FAILS(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, TO_ALL, &(struct sock_fprog){2, unknown}),
          EINVAL);
    expect_few_kernel_threads();
}

int main(void) {
    in_child(confine_a_server, SECCOMP_RET_KILL_PROCESS);
    in_child(confine_a_server, SECCOMP_RET_TRAP);
    in_child(confine_a_server, REFUSE);
    in_child(confine_one_thread, 0);
    in_child(forbid_calls_that_weft_knows, 0);
    in_child(forbid_calls_that_weft_knows, TO_ALL);
    for (long how = 0; how < 3; how++) in_child(lose_a_thread, how);
    GIVES(reap(fork_to(lose_the_last_thread, 0)), 128 + SIGSYS);
    in_child(fail_to_install, 0);
    wake_weft();
    return pass();
}
