/* Measures time.
 * A sleep never ends early, a 100 microsecond sleep is not rounded up to a millisecond,
 * and a sleeper still wakes promptly while busy threads fill every core. */
#include "case.h"

enum { BUSY = 4, MAX = 200 };
static atomic_int done;

static int ascending(const void *a, const void *b) {
    return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* Sleeps n times and returns the duration of the given rank, shortest first. */
static double sleep_time(int micros, int n, int rank) {
    double took[MAX];
    for (int i = 0; i < n; i++) {
        double began = now();
        MUST(usleep(micros));
        took[i] = now() - began;
    }
    qsort(took, n, sizeof *took, ascending);
    CHECK(took[0] >= micros / 1e6, "a sleep of %d us took %.0f us", micros, took[0] * 1e6);
    return took[rank];
}

static void *busy(void *arg) {
    while (!done) {
    }
    return NULL;
}

static void *sleeper(void *arg) {
    pthread_t t[BUSY];
    /* Only the fastest tenth is judged, so a loaded machine does not matter. */
    double took = sleep_time(100, MAX, MAX / 10);
    CHECK(took < 800e-6, "nine in ten sleeps of 100 us took %.0f us or more", took * 1e6);
    start_all(t, BUSY, busy);
    took = sleep_time(1000, 21, 10);
    CHECK(took < 0.15, "beside busy threads, a 1 ms sleep typically took %.0f ms", took * 1e3);
    done = 1;
    join_all(t, BUSY);
    return NULL;
}

int main(void) {
    join(start(sleeper, 0));
    return pass();
}
