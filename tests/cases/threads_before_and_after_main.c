/* Threads may start before main and outlive a main that calls pthread_exit. The process
 * then ends with status 0 when its last thread does, and runs its exit handlers. */
#include "case.h"

enum { N = 4 };
static atomic_int started, finished, main_gone, destructed;
static pthread_t main_thread;

static void *worker(void *arg) {
    started++;
    if (arg == NULL) {
        CHECK(join(main_thread) == (void *)7, "joining the main thread gave the wrong value");
        main_gone = 1;
    }
    AWAIT(main_gone, "the main thread could not be joined");
    nap(10 * (long)arg);
    finished++;
    return NULL;
}

__attribute__((constructor)) static void before_main(void) {
    main_thread = pthread_self();
    for (int i = 0; i < N; i++) pthread_detach(start(worker, i));
    AWAIT(started == N, "threads created before main do not run");
}

static void destructor(void *value) {
    destructed++;
}

static void at_exit(void) {
    CHECK(finished == N, "the process ended with %d threads unfinished", N - finished);
    CHECK(destructed == 1, "the main thread's key destructor ran %d times", destructed);
    pass();
}

int main(void) {
    pthread_key_t key;
    pthread_key_create(&key, destructor);
    pthread_setspecific(key, &key);
    atexit(at_exit);
    pthread_exit((void *)7);
}
