/* A library with thread-local variables, loaded while threads exist, gives each
 * old and new thread its own initialised copy, also after being loaded again. */
#include "case.h"
#include <dlfcn.h>

enum { N = 12, ROUNDS = 4 };
static long *(*slot)(void);
static pthread_barrier_t barrier;

static void *use_library(void *arg) {
    long *p = slot();
    CHECK(*p == 41, "the library's variable starts as %ld, not 41", *p);
    *p = (long)arg;
    for (int i = 0; i < 5; i++) {
        nap(1);
        CHECK(slot() == p && *p == (long)arg, "the library's variable moved or is shared");
    }
    return NULL;
}

static void *old_thread(void *arg) {
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        use_library(arg);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(void) {
    pthread_t t[N];
    char path[4096], *dir = getenv("WEFT_CASE_LIBS");
    CHECK(dir, "WEFT_CASE_LIBS must name the folder of the built libraries");
    pthread_barrier_init(&barrier, NULL, N + 1);
    start_all(t, N, old_thread);
    nap(20);
    for (int round = 0; round < ROUNDS; round++) {
        snprintf(path, sizeof path, "%s/tls_%s.so", dir, round % 2 ? "static" : "dynamic");
        void *lib = dlopen(path, RTLD_NOW);
        CHECK(lib && (slot = dlsym(lib, "slot")), "%s", dlerror());
        pthread_barrier_wait(&barrier);
        join(start(use_library, 100));
        use_library((void *)101);
        pthread_barrier_wait(&barrier);
        dlclose(lib);
    }
    join_all(t, N);
    return pass();
}
