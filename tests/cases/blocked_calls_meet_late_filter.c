/* Calls that are blocked when a seccomp filter reaches all threads end as they would have, although
 * the filter fails every other call that could stand in for them. */
#include "sockets.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

static const int refused[] = {SYS_preadv2,    SYS_pwritev2, SYS_recvfrom, SYS_sendto,
                              SYS_recvmsg,    SYS_sendmsg,  SYS_poll,     SYS_pselect6,
                              SYS_getsockopt, SYS_fcntl,    SYS_statx,    SYS_epoll_ctl};

static void install_filter(void) {
    struct sock_filter code[COUNT(refused) + 3] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    int length = 1;
    for (int i = 0; i < COUNT(refused); i++)
        code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, refused[i],
                                                      COUNT(refused) - i, 0);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                &(struct sock_fprog){length, code}))
        skip("no seccomp");
}

static long in_ppoll(long fd) {
    return ppoll(&(struct pollfd){fd, POLLIN, 0}, 1, &(struct timespec){60, 0}, NULL);
}

static long in_select(long fd) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    return syscall(SYS_select, fd + 1, &set, NULL, NULL, NULL);
}

static long accept_one(long fd) {
    return accept(fd, NULL, NULL);
}

int main(void) {
    int input[2], closed[2], output[2], watched[2];
    struct sockaddr_in address;
    struct call reader, orphan, writer, poller, selector, acceptor;
    static char buffer[1 << 16];
    unix_pair(input);
    unix_pair(closed);
    unix_pair(output);
    MUST(pipe(watched));
    block_in(&reader, read_byte, input[0]);
    block_in(&orphan, read_byte, closed[0]);
    block_in(&writer, write_plenty, output[0]);
    block_in(&poller, in_ppoll, watched[0]);
    block_in(&selector, in_select, watched[0]);
    block_in(&acceptor, accept_one, listen_on_loopback(&address));
    install_filter();

    MUST(write(input[1], "x", 1));
    GIVES(RESULT(&reader), 'x');
    MUST(close(closed[0]));
    MUST(write(closed[1], "y", 1));
    GIVES(RESULT(&orphan), 'y');
    MUST(write(watched[1], "z", 1));
    GIVES(RESULT(&poller), 1);
    GIVES(RESULT(&selector), 1);
    connect_to(&address);
    MUST(RESULT(&acceptor));
    for (long left = sizeof plenty, got; left; left -= got)
        MUST(got = read(output[1], buffer, sizeof buffer));
    GIVES(RESULT(&writer), (int)sizeof plenty);
    return pass();
}
