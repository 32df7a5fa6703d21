/* A library that wraps pthread_create, as profilers and garbage collectors do, and says so once. */
#include "tests/cases/case.h"

#include <dlfcn.h>

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument) {
    static atomic_int calls;
    if (!calls++) dprintf(1, "wrapped\n");
    __typeof__(&pthread_create) next = dlsym(RTLD_NEXT, "pthread_create");
    return next(thread, attributes, run, argument);
}
