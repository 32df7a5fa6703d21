/* pthread_getattr_np reports the stack a thread really runs on, be it the main, default,
 * smallest or caller-supplied one, and a default 8 MiB stack holds 7 MiB of recursion. */
#include "case.h"
#include <limits.h>
#include <sys/resource.h>

enum { MIB = 1 << 20 };
static char supplied[MIB] __attribute__((aligned(4096)));

static long dive(char *floor, long depth) {
    volatile long frame[128];
    frame[0] = depth;
    if ((char *)frame > floor)
        dive(floor, depth + 1);
    else
        nap(2), spin(25);
    CHECK(frame[0] == depth, "frame %ld was overwritten", depth);
    return depth;
}

static void *worker(void *need) {
    pthread_attr_t attr;
    char *low, *here = __builtin_frame_address(0);
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0, "pthread_getattr_np failed");
    pthread_attr_getstack(&attr, (void **)&low, &size);
    pthread_attr_destroy(&attr);
    CHECK(here > low && here < low + size, "running at %p, outside %p + %zu", here, low, size);
    CHECK(here - low > (long)need, "only %td bytes of stack, %ld needed", here - low, (long)need);
    dive(here - (long)need, 0);
    return low;
}

int main(void) {
    pthread_t t[6];
    pthread_attr_t attr;
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_STACK, &limit));
    int usual = limit.rlim_cur == 8 * MIB; /* the limit sets the default size */
    worker((void *)4096);
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 8 * MIB);
    for (int i = 0; i < 4; i++) t[i] = start_with(usual ? NULL : &attr, worker, 7L * MIB);
    pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
    t[4] = start_with(&attr, worker, 1024);
    pthread_attr_setstack(&attr, supplied, MIB);
    t[5] = start_with(&attr, worker, MIB / 2L);
    join_all(t, 5);
    CHECK(join(t[5]) == supplied, "the supplied stack was not used");
    return pass();
}
