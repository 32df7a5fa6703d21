/* After the main thread has ended, one thread at a time makes its successor and ends. The process
 * lives until the last has, although there are moments when every thread is very old or very new.
 */
#include "case.h"

enum { CROWD = 3000, RUNNERS = 5000 };
static pthread_barrier_t all_made;
static pthread_attr_t small;

static void *meet(void *unused) {
    pthread_barrier_wait(&all_made);
    return unused;
}

static void *run_a_leg(void *legs) {
    if ((long)legs == RUNNERS) exit(pass());
    spin((double)((long)legs % 16) / 1000);
    OK(pthread_detach(start_with(&small, run_a_leg, (long)legs + 1)));
    return NULL;
}

int main(void) {
    /* This leaves weft's table of threads long and empty. */
    static pthread_t crowd[CROWD];
    OK(pthread_attr_init(&small));
    OK(pthread_attr_setstacksize(&small, 64 << 10));
    OK(pthread_barrier_init(&all_made, NULL, CROWD));
    for (int i = 0; i < CROWD; i++) crowd[i] = start_with(&small, meet, 0);
    join_all(crowd, CROWD);
    OK(pthread_detach(start_with(&small, run_a_leg, 0)));
    pthread_exit(NULL);
}
