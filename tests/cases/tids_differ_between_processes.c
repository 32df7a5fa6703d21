/* Live threads of different processes never share an id, however many there are: programs name
 * temporary files and lock owners after it. Nor does an ended thread's id come back soon. */
#include "case.h"

#include <sys/mman.h>

enum { PROCESSES = 6, THREADS = 700, IN_TURN = 2000 };

static struct {
    atomic_int count;
    int tids[PROCESSES * THREADS];
} * seen;
static int until_closed[2];

static void *stay(void *tid) {
    *(int *)tid = gettid();
    seen->count++;
    pause();
    return NULL;
}

static void start_crowd(long process) {
    pthread_attr_t small;
    OK(pthread_attr_init(&small));
    OK(pthread_attr_setstacksize(&small, 64 << 10));
    for (int i = 0; i < THREADS; i++)
        start_with(&small, stay, (long)&seen->tids[process * THREADS + i]);
}

static void be_child(long process) {
    close(until_closed[1]);
    start_crowd(process);
    MUST(read(until_closed[0], &(char){0}, 1));
}

static int ascending(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

static void expect_distinct(int *tids, int count) {
    qsort(tids, count, sizeof *tids, ascending);
    for (int i = 1; i < count; i++) CHECK(tids[i] != tids[i - 1], "two threads are %d", tids[i]);
}

static void *own_tid(void *unused) {
    return (void *)(long)gettid();
}

int main(void) {
    seen = mmap(NULL, sizeof *seen, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(seen != MAP_FAILED, "mmap: %m");
    MUST(pipe(until_closed));
    pid_t children[PROCESSES];
    for (int i = 1; i < PROCESSES; i++) {
        if (i == PROCESSES / 2) start_crowd(0); /* some are forked before it, and some after */
        children[i] = fork_to(be_child, i);
    }
    AWAIT(seen->count == COUNT(seen->tids), "only %d threads started", seen->count);
    expect_distinct(seen->tids, COUNT(seen->tids));
    close(until_closed[1]);
    for (int i = 1; i < PROCESSES; i++) OK(reap(children[i]));

    static int in_turn[IN_TURN];
    for (int i = 0; i < IN_TURN; i++) in_turn[i] = (int)(long)join(start(own_tid, 0));
    expect_distinct(in_turn, IN_TURN);
    return pass();
}
