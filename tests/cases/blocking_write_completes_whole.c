/* One blocking write, writev or send far larger than the buffer of a pipe, Unix socket or
 * TCP socket returns the full count, and so does one recv with MSG_WAITALL. */
#include "case.h"
#include <netinet/in.h>
#include <sys/uio.h>

enum { SIZE = 2 << 20, PIPE = 0, UNIX, TCP };
static char data[SIZE], got[SIZE];
static int fds[2];

static void connect_pair(int kind) {
    struct sockaddr_in addr;
    if (kind == PIPE) MUST(pipe(fds));
    if (kind == UNIX) MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    if (kind != TCP) return;
    int listener = listen_on_loopback(&addr);
    MUST(fds[1] = socket(AF_INET, SOCK_STREAM, 0));
    MUST(setsockopt(fds[1], SOL_SOCKET, SO_SNDBUF, &(int){128 << 10}, sizeof(int)));
    MUST(connect(fds[1], (void *)&addr, sizeof addr));
    MUST(fds[0] = accept(listener, NULL, NULL));
    close(listener);
}

static void *writer(void *arg) {
    struct iovec parts[] = {{data, 7}, {data + 7, SIZE / 2}, {data + 7 + SIZE / 2, SIZE / 2 - 7}};
    ssize_t n = (long)arg == 0   ? write(fds[1], data, SIZE)
                : (long)arg == 1 ? writev(fds[1], parts, 3)
                                 : send(fds[1], data, SIZE, 0);
    CHECK(n == SIZE, "call %ld wrote %zd of %d bytes", (long)arg, n, SIZE);
    return NULL;
}

int main(void) {
    for (int i = 0; i < SIZE; i++) data[i] = i % 251;
    for (int kind = PIPE; kind <= TCP; kind++)
        for (int call = 0; call < (kind == PIPE ? 2 : 3); call++) {
            connect_pair(kind);
            memset(got, 0, SIZE);
            pthread_t t = start(writer, call);
            nap(10);
            for (ssize_t have = 0, n; have < SIZE; have += n) {
                n = kind == PIPE ? read(fds[0], got + have, SIZE - have)
                                 : recv(fds[0], got, SIZE, MSG_WAITALL);
                CHECK(kind == PIPE ? n > 0 : n == SIZE, "reading kind %d returned %zd", kind, n);
            }
            join(t);
            CHECK(!memcmp(data, got, SIZE), "the data was damaged (kind %d, call %d)", kind, call);
            close(fds[0]);
            close(fds[1]);
        }
    return pass();
}
