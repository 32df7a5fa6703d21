#include "shim/io/kind.h"

#include "runtime/base/text.h"

#include <fcntl.h>
#include <linux/major.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define SOCKET_TYPE_MASK 0xf

enum {
    READ = WF_USE_READ,
    WRITE = WF_USE_WRITE,
    ACCEPT = WF_USE_ACCEPT,
    POLL = WF_USE_POLL,
    MEMBER = WF_USE_MEMBER,
};

const uint8_t wf_kind_uses[] = {
#define WF_KIND(name, uses) [WF_FD_##name] = (uses),
#include "shim/io/kinds.def"
#undef WF_KIND
};

enum wf_kind wf_socket_kind(int family, int type, int protocol) {
    type &= SOCKET_TYPE_MASK;
    switch (family) {
    case AF_UNIX:
        if (type == SOCK_STREAM) return WF_FD_UNIX_STREAM;
        return type == SOCK_SEQPACKET ? WF_FD_UNIX_SEQPACKET : WF_FD_DATAGRAM;
    case AF_INET:
    case AF_INET6:
        if (type == SOCK_STREAM && (!protocol || protocol == IPPROTO_TCP)) return WF_FD_TCP;
        if (type == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP)) return WF_FD_DATAGRAM;
        return WF_FD_SOCKET;
    case AF_NETLINK:
    case AF_PACKET: return WF_FD_SOCKET;
    default: return WF_FD_DIRECT;
    }
}

int wf_socket_option(int fd, int level, int name) {
    int value = 0;
    wf_sys(getsockopt, fd, level, name, &value, &(socklen_t){sizeof value});
    return value;
}

bool wf_has_low_water_mark(int fd) {
    return wf_socket_option(fd, SOL_SOCKET, SO_RCVLOWAT) != 1;
}

static enum wf_kind ask_socket(int fd) {
    int family = wf_socket_option(fd, SOL_SOCKET, SO_DOMAIN),
        type = wf_socket_option(fd, SOL_SOCKET, SO_TYPE);
    int protocol = family == AF_UNIX ? 0 : wf_socket_option(fd, SOL_SOCKET, SO_PROTOCOL);
    enum wf_kind kind = wf_socket_kind(family, type, protocol);
    if (!wf_is_stream(kind)) return kind;
    bool unusual = kind == WF_FD_TCP ? wf_socket_option(fd, IPPROTO_TCP, TCP_ULP)
                                     : wf_socket_option(fd, SOL_SOCKET, SO_PASSCRED);
    return unusual || wf_has_low_water_mark(fd) ? WF_FD_SOCKET : kind;
}

static enum wf_kind ask_anonymous(int fd) {
    char path[40], link[32] = {0};
    wf_format(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    wf_sys(readlinkat, AT_FDCWD, path, link, sizeof link - 1);
    const char *name = wf_after(link, "anon_inode:");
    if (!name) return WF_FD_ANONYMOUS;
    if (wf_equal(name, "[eventfd]") || wf_equal(name, "[timerfd]")) return WF_FD_COUNTER;
    if (wf_equal(name, "inotify") || wf_equal(name, "[pidfd]")) return WF_FD_NOTICES;
    return wf_equal(name, "[signalfd]") ? WF_FD_SIGNALS : WF_FD_ANONYMOUS;
}

/* fstat would make FUSE or NFS ask its server, and a terminal's ioctl would reach whatever drives
 * the device. Terminals have too many major numbers to list, and to be taken for one is harmless.
 */
WF_NOINLINE enum wf_kind wf_kind_ask(int fd, uint32_t *inode) {
    struct statx file;
    if (wf_sys(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file))
        return WF_FD_UNKNOWN;
    *inode = (uint32_t)file.stx_ino;
    switch (file.stx_mode & S_IFMT) {
    case 0: return ask_anonymous(fd);
    case S_IFIFO: return WF_FD_PIPE;
    case S_IFSOCK: return ask_socket(fd);
    case S_IFCHR:
        return file.stx_rdev_major == MEM_MAJOR || file.stx_rdev_major == MISC_MAJOR
                   ? WF_FD_DIRECT
                   : WF_FD_TERMINAL;
    default: return WF_FD_DIRECT;
    }
}
