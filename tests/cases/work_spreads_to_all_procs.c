/* Busy threads that one thread creates, or wakes, keep as many kernel threads runnable as there
 * are Ps. That holds however loaded the machine is, which a measure of CPU time would not. */
#include "case.h"
#include <glob.h>

static atomic_int done;
static sem_t go;

static void *busy(void *wait_first) {
    if (wait_first) MUST(sem_wait(&go));
    while (!done) {
    }
    return NULL;
}

/* /proc/PID/task shows a process its own threads, so another process does the counting. */
static void await_runnable(long wanted) {
    char pattern[64], text[512];
    glob_t tasks;
    long runnable = 0;
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/stat", getppid());
    for (int in_a_row = 0, tries = 0; in_a_row < 5; tries++, nap(5)) {
        CHECK(tries < 1000, "%ld kernel threads are at work, not %ld", runnable, wanted);
        OK(glob(pattern, 0, NULL, &tasks));
        runnable = 0;
        for (size_t i = 0; i < tasks.gl_pathc; i++)
            runnable += slurp(tasks.gl_pathv[i], text, sizeof text) > 0 && strstr(text, ") R ");
        globfree(&tasks);
        in_a_row = runnable >= wanted ? in_a_row + 1 : 0;
    }
}

int main(void) {
    int n = procs();
    pthread_t t[n];
    MUST(sem_init(&go, 0, 0));
    for (int woken = 0; woken < 2; woken++) {
        done = 0;
        for (int i = 0; i < n; i++) t[i] = start(busy, woken);
        if (woken) {
            nap(50);
            for (int i = 0; i < n; i++) MUST(sem_post(&go));
        }
        GIVES(reap(fork_to(await_runnable, n)), 0);
        done = 1;
        join_all(t, n);
    }
    return pass();
}
