/* A plug-in shares condition variables, locks and barriers with its host, and can cancel its
 * threads, even if it is bound straight to libc (RTLD_DEEPBIND) or to a libc of its own (dlmopen),
 * before the first thread or after. */
#include "sockets.h"
#include <dlfcn.h>

typedef void cond_function(pthread_mutex_t *, pthread_cond_t *, int *);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static int flag;
static void *plug_in;

static void *function(const char *name) {
    void *found = dlsym(plug_in, name);
    CHECK(found, "%s", dlerror());
    return found;
}

static long wait_here(long unused) {
    OK(pthread_mutex_lock(&mutex));
    while (!flag) OK(pthread_cond_wait(&cond, &mutex));
    return pthread_mutex_unlock(&mutex);
}

static long wait_there(long unused) {
    ((cond_function *)function("await"))(&mutex, &cond, &flag);
    return 0;
}

static long read_there(long unused) {
    ((void (*)(pthread_rwlock_t *))function("read_once"))(&rwlock);
    return 0;
}

static long meet_there(long unused) {
    ((void (*)(pthread_barrier_t *))function("meet"))(&barrier);
    return 0;
}

static void share_with_plug_in(long how) {
    struct call call;
    if (how != 2) wake_weft();
    plug_in = how ? dlmopen(LM_ID_NEWLM, library("plug_in"), RTLD_NOW)
                  : dlopen(library("plug_in"), RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plug_in, "%s", dlerror());

    block_in(&call, wait_here, 0);
    ((cond_function *)function("announce"))(&mutex, &cond, &flag);
    OK(RESULT(&call));

    flag = 0;
    block_in(&call, wait_there, 0);
    OK(pthread_mutex_lock(&mutex));
    flag = 1;
    OK(pthread_cond_broadcast(&cond));
    OK(pthread_mutex_unlock(&mutex));
    OK(RESULT(&call));

    OK(pthread_rwlock_wrlock(&rwlock));
    block_in(&call, read_there, 0);
    OK(pthread_rwlock_unlock(&rwlock));
    OK(RESULT(&call));

    OK(pthread_barrier_init(&barrier, NULL, 2));
    block_in(&call, meet_there, 0);
    pthread_barrier_wait(&barrier);
    OK(RESULT(&call));

    if (how) return; /* natively too, only the first libc can cancel */
    flag = 0;
    block_in(&call, wait_here, 0);
    ((void (*)(pthread_t))function("cancel"))(call.thread);
    CHECK(join(call.thread) == PTHREAD_CANCELED, "the thread was not cancelled");
}

int main(void) {
    for (long how = 0; how < 3; how++) in_child(share_with_plug_in, how);
    wake_weft();
    return pass();
}
