/* Threads blocked in calls that cannot be polled (flock, waitpid, opening a FIFO, reading a
 * terminal) do not stop the rest, and the kernel threads that they took go away afterwards. */
#include "case.h"
#include <sys/file.h>
#include <sys/stat.h>

enum { LOCKERS = 32 };
static atomic_int entered, left;

static void *locker(void *arg) {
    int fd = open("lock", O_RDONLY);
    entered++;
    MUST(flock(fd, LOCK_SH));
    left++;
    close(fd);
    return NULL;
}

static void *read_byte(void *fd) {
    char byte;
    entered++;
    GIVES(read((long)fd, &byte, 1), 1);
    left++;
    return NULL;
}
static void *fifo_reader(void *arg) {
    return read_byte((void *)(long)open("fifo", O_RDONLY));
}
static void child(long fd) {
    read_byte((void *)fd);
}
static void *reaper(void *pid) {
    return (void *)(long)reap((long)pid);
}

int main(void) {
    pthread_t t[LOCKERS];
    int held, fifo, master, to_child[2];
    MUST(pipe(to_child));
    pid_t pid = fork_to(child, to_child[0]);
    unlink("fifo");
    MUST(mkfifo("fifo", 0600));
    MUST(held = open("lock", O_CREAT | O_RDWR, 0600));
    MUST(flock(held, LOCK_EX));
    MUST(master = posix_openpt(O_RDWR | O_NOCTTY));
    MUST(unlockpt(master));

    pthread_t terminal = start(read_byte, open(ptsname(master), O_RDWR | O_NOCTTY));
    pthread_t opener = start(fifo_reader, 0), parent = start(reaper, pid);
    start_all(t, LOCKERS, locker);
    AWAIT(entered == LOCKERS + 1, "only %d threads got to run", entered);
    for (int i = 0; i < 100; i++) wake_weft();
    CHECK(left == 0, "%d calls returned early", left);

    MUST(flock(held, LOCK_UN));
    MUST(fifo = open("fifo", O_WRONLY));
    MUST(write(fifo, "x", 1));
    MUST(write(master, "x\n", 2));
    MUST(write(to_child[1], "x", 1));
    join_all(t, LOCKERS);
    join(terminal);
    join(opener);
    CHECK(join(parent) == NULL, "the child failed");
    expect_few_kernel_threads();
    return pass();
}
