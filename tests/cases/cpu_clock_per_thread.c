/* A thread's CPU clock counts that thread's work and nobody else's, whether the
 * thread reads it itself or another reads it through pthread_getcpuclockid. */
#include "case.h"
#include <sys/resource.h>

enum { BUSY = 4 };
static pthread_barrier_t worked, measured;

static void *worker(void *arg) {
    double last = 0, used;
    while ((long)arg < BUSY && last < 0.06) {
        spin(0.5);
        used = seconds(CLOCK_THREAD_CPUTIME_ID);
        CHECK(used >= last, "the clock went back from %.4f to %.4f", last, used);
        last = used;
    }
    pthread_barrier_wait(&worked);
    if ((long)arg == BUSY) {
        struct rusage r;
        used = seconds(CLOCK_THREAD_CPUTIME_ID);
        CHECK(used < 0.03, "a thread that only waited was charged %.3f s", used);
        MUST(getrusage(RUSAGE_THREAD, &r));
        used =
            r.ru_utime.tv_sec + r.ru_stime.tv_sec + (r.ru_utime.tv_usec + r.ru_stime.tv_usec) / 1e6;
        CHECK(used < 0.03, "RUSAGE_THREAD charges a thread that only waited %.3f s", used);
    }
    pthread_barrier_wait(&measured);
    return NULL;
}

int main(void) {
    pthread_t t[BUSY + 1];
    pthread_barrier_init(&worked, NULL, BUSY + 2);
    pthread_barrier_init(&measured, NULL, BUSY + 2);
    start_all(t, BUSY + 1, worker);
    pthread_barrier_wait(&worked);
    for (int i = 0; i <= BUSY; i++) {
        clockid_t id;
        CHECK(pthread_getcpuclockid(t[i], &id) == 0, "pthread_getcpuclockid failed");
        double used = seconds(id);
        CHECK(i < BUSY ? used >= 0.06 : used < 0.03, "thread %d's clock reads %.3f s", i, used);
    }
    pthread_barrier_wait(&measured);
    join_all(t, BUSY + 1);
    return pass();
}
