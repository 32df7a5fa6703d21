/* O_NONBLOCK, which other processes share, is only ever what the program made it, even while a
 * thread is blocked on the file; a change made by another process takes effect at once. */
#include "case.h"

static void expect(int fd, int flag, const char *when) {
    char path[64];
    unsigned flags;
    CHECK((fcntl(fd, F_GETFL) & O_NONBLOCK) == flag, "F_GETFL is wrong %s", when);
    snprintf(path, sizeof path, "/proc/self/fdinfo/%d", fd);
    FILE *f = fopen(path, "r");
    if (!f || fscanf(f, "pos: %*d flags: %o", &flags) != 1) skip("needs /proc");
    fclose(f);
    CHECK((int)(flags & O_NONBLOCK) == flag, "the kernel's own flag is wrong %s", when);
}

static void *reader(void *fd) {
    char c;
    CHECK(read((long)fd, &c, 1) == 1, "a blocking read failed: %m");
    return NULL;
}

static void blocks(int *fds) {
    pthread_t t = start(reader, fds[0]);
    for (int i = 0; i < 10; i++, nap(2)) expect(fds[0], 0, "during a read");
    MUST(write(fds[1], "x", 1));
    join(t);
    expect(fds[0], 0, "after a read");
    expect(fds[1], 0, "after a write");
}

static void set_in_child(int fd, int flag) {
    pid_t pid;
    MUST(pid = fork());
    if (pid == 0) _exit(fcntl(fd, F_SETFL, flag) < 0);
    CHECK(reap(pid) == 0, "the child could not set the flag");
}

int main(void) {
    for (int kind = 0, fds[2]; kind < 2; kind++) {
        char c;
        MUST(kind ? pipe(fds) : socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
        expect(fds[0], 0, "on a new descriptor");
        blocks(fds);
        set_in_child(fds[0], O_NONBLOCK);
        CHECK(read(fds[0], &c, 1) < 0 && errno == EAGAIN, "no EAGAIN from a non-blocking read");
        expect(fds[0], O_NONBLOCK, "after a child set it");
        set_in_child(fds[0], 0);
        blocks(fds);
    }
    return pass();
}
