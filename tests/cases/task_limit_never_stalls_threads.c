/* Where RLIMIT_NPROC leaves room for few tasks, pthread_create may fail, but every thread that it
 * did make runs, and its blocking calls end as they would without the limit. Measures time. */
#include "case.h"
#include <pty.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>

enum { MOST_THREADS = 100, LIMIT = 12, UNUSED_UIDS = 55000 };
static int locked_file, terminal, far_end, semaphores;
static char text[1 << 17];

static void *take_lock(void *unused) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", locked_file);
    int fd = open(path, O_RDONLY);
    MUST(flock(fd, LOCK_SH));
    close(fd);
    return unused;
}

static void *write_text(void *unused) {
    GIVES(write(far_end, text, sizeof text), sizeof text);
    return unused;
}

static void *time_out(void *unused) {
    FAILS(semtimedop(semaphores, &(struct sembuf){0, -1, 0}, 1, &(struct timespec){0, 20000000}),
          EAGAIN);
    return unused;
}

/* It runs once every M is taken, so it is the first to be called back. */
static void *after_the_others(void *function) {
    nap(50);
    return ((void *(*)(void *))function)(NULL);
}

int main(void) {
    if (openpty(&terminal, &far_end, NULL, NULL, NULL)) skip("no pty");
    if (geteuid()) skip("it takes root to become a user who has no other tasks");
    MUST(setuid(UNUSED_UIDS + getpid() % 5000));
    MUST(prctl(PR_SET_DUMPABLE, 1));
    MUST(setrlimit(RLIMIT_NPROC, &(struct rlimit){LIMIT, LIMIT}));
    MUST(locked_file = fileno(tmpfile()));
    MUST(flock(locked_file, LOCK_EX));
    MUST(semaphores = semget(IPC_PRIVATE, 1, 0600));
    memset(text, 'x', sizeof text);

    pthread_t writer = start(after_the_others, (long)write_text);
    pthread_t sleeper = start(after_the_others, (long)time_out), lockers[MOST_THREADS];
    int made = 0;
    while (made < MOST_THREADS && !pthread_create(&lockers[made], NULL, take_lock, NULL)) made++;
    double began = now();
    for (int i = 0; i < 100; i++) nap(1);
    CHECK(now() - began < 3, "100 sleeps of 1 ms took %.1f s", now() - began);

    join(sleeper);
    MUST(semctl(semaphores, 0, IPC_RMID));
    MUST(flock(locked_file, LOCK_UN));
    join_all(lockers, made);
    char buffer[4096];
    for (long left = sizeof text, got; left; left -= got)
        MUST(got = read(terminal, buffer, sizeof buffer));
    join(writer);
    return pass();
}
