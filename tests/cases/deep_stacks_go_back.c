/* The stack pages of a thread that has ended go back to the kernel, also when a long-lived thread
 * takes its stack at once, and also while it waits to be joined. */
#include "maps.h"

enum { ROUNDS = 60, CROWD = 20, DEPTH_KIB = 2048, PAGE = 4096 };
static sem_t dived, released;

/* It writes only zeroes, one to a page. */
static __attribute__((noinline)) void dive(void) {
    volatile char frame[DEPTH_KIB << 10];
    for (size_t i = 0; i < sizeof frame; i += PAGE) frame[i] = 0;
}

static void *deep(void *waits) {
    dive();
    if (!waits) return NULL;
    MUST(sem_post(&dived));
    MUST(sem_wait(&released));
    return NULL;
}

static void *shallow(void *unused) {
    pause();
    return NULL;
}

static void expect_few_kept(long before, const char *how) {
    long kept = memory_kib("\nVmRSS:") - before;
    CHECK(kept < 4L * DEPTH_KIB, "%ld KiB stay of threads that ended %s", kept, how);
}

int main(void) {
    pthread_attr_t attr;
    OK(pthread_attr_init(&attr));
    OK(pthread_attr_setstacksize(&attr, 8 << 20));
    OK(pthread_setattr_default_np(&attr));
    wake_weft();
    long before = memory_kib("\nVmRSS:");
    for (int i = 0; i < ROUNDS; i++) {
        for (int brief = 0; brief < 50; brief++) join(start(identity, 0));
        join(start(deep, 0));
        start(shallow, 0);
    }
    expect_few_kept(before, "in turn");

    pthread_t crowd[CROWD];
    for (int i = 0; i < CROWD; i++) crowd[i] = start(deep, 1);
    for (int i = 0; i < CROWD; i++) MUST(sem_wait(&dived));
    for (int i = 0; i < CROWD; i++) MUST(sem_post(&released));
    join_all(crowd, CROWD);
    start_all(crowd, CROWD, shallow);
    expect_few_kept(before, "together");

    for (int i = 0; i < CROWD; i++) crowd[i] = start(deep, 1);
    for (int i = 0; i < CROWD; i++) MUST(sem_wait(&dived));
    for (int i = 0; i < CROWD; i++) MUST(sem_post(&released));
    AWAIT(memory_kib("\nVmRSS:") - before < 4L * DEPTH_KIB, "unjoined threads keep their pages");
    return pass();
}
