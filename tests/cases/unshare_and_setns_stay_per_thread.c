/* A namespace entered with unshare or setns belongs to the calling thread and to
 * the threads it then creates; no other thread ever finds itself inside it. */
#include "case.h"
#include <sys/stat.h>

enum { N = 4 };
static const char path[] = "/proc/thread-self/ns/uts";
static atomic_int done;
static long outer;

static long current(void) {
    struct stat st;
    if (stat(path, &st) < 0) skip("needs UTS namespaces and /proc");
    return st.st_ino;
}

static void *stay_in(void *expected) {
    for (int i = 0; i < 9; i++) {
        CHECK(current() == (long)expected, "a thread is in the wrong namespace");
        if (i % 3)
            nap(1);
        else
            spin(4);
    }
    return NULL;
}

static void *bystander(void *arg) {
    while (!done) stay_in((void *)outer);
    return NULL;
}

static void *mover(void *go_back) {
    int home = open(path, O_RDONLY);
    if (unshare(CLONE_NEWUTS) < 0) skip("not allowed to create a UTS namespace");
    long inner = current();
    CHECK(inner != outer, "unshare had no effect on its caller");
    stay_in((void *)inner);
    join(start(stay_in, inner));
    if (go_back) {
        MUST(setns(home, CLONE_NEWUTS));
        stay_in((void *)outer);
    }
    return NULL;
}

int main(void) {
    pthread_t t[N], movers[2];
    outer = current();
    start_all(t, N, bystander);
    start_all(movers, 2, mover);
    join_all(movers, 2);
    join(start(stay_in, outer)); /* one mover ended inside its namespace */
    done = 1;
    join_all(t, N);
    return pass();
}
