/* A library that comes after weft in the search order sees each call of a function that it wraps,
 * once, before the first thread and after. */
#include "sockets.h"
#include <dlfcn.h>
#include <linux/futex.h>

static atomic_int *calls;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static int flag;

#define IS_SEEN(call)                                                                              \
    do {                                                                                           \
        int before = *calls;                                                                       \
        MUST(call);                                                                                \
        CHECK(*calls == before + 1, "the wrapper saw %s %d times", #call, *calls - before);        \
    } while (0)

static void make_calls(void) {
    struct timespec time;
    sem_t semaphore;
    MUST(sem_init(&semaphore, 0, 0));
    IS_SEEN(clock_gettime(CLOCK_REALTIME, &time));
    IS_SEEN(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
    IS_SEEN(sem_post(&semaphore));
    IS_SEEN(syscall(SYS_futex, &flag, FUTEX_WAKE_PRIVATE, 1));
    IS_SEEN(pthread_mutex_lock(&mutex));
    flag = 1;
    IS_SEEN(pthread_cond_signal(&cond));
    OK(pthread_mutex_unlock(&mutex));
}

static long await_flag(long unused) {
    OK(pthread_mutex_lock(&mutex));
    while (!flag) OK(pthread_cond_wait(&cond, &mutex));
    return pthread_mutex_unlock(&mutex);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        char preload[8192];
        snprintf(preload, sizeof preload, "%s %s", getenv("LD_PRELOAD") ?: "", library("wrappers"));
        MUST(setenv("LD_PRELOAD", preload, 1));
        MUST(execl("/proc/self/exe", argv[0], "again", NULL));
    }
    calls = dlsym(RTLD_DEFAULT, "wrapped_calls");
    CHECK(calls, "the wrappers are not loaded");
    make_calls();
    struct call waiter;
    flag = 0;
    block_in(&waiter, await_flag, 0);
    make_calls();
    OK(RESULT(&waiter));
    return pass();
}
