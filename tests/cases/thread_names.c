/* A thread's name is its own, is inherited from its creator, can be read and set by another
 * thread, and leaves the process's name alone. */
#include "case.h"
#include <sys/prctl.h>

enum { N = 8, NAME_SIZE = 16 };
static pthread_barrier_t step;

static void expect(pthread_t t, const char *prefix, long i) {
    char name[NAME_SIZE], expected[32];
    snprintf(expected, sizeof expected, "%s%ld", prefix, i);
    OK(pthread_getname_np(t, name, sizeof name));
    CHECK(strcmp(name, expected) == 0, "the name is '%s', not '%s'", name, expected);
}
static void set(pthread_t t, const char *prefix, long i) {
    char name[32];
    snprintf(name, sizeof name, "%s%ld", prefix, i);
    OK(pthread_setname_np(t, name));
}

static void *heir(void *i) {
    expect(pthread_self(), "own", (long)i);
    MUST(prctl(PR_SET_NAME, "far-too-long-1234567"));
    expect(pthread_self(), "far-too-long-", 12);
    return NULL;
}

static void *named(void *i) {
    expect(pthread_self(), "main", 0);
    set(pthread_self(), "own", (long)i);
    join(start(heir, (long)i));
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    expect(pthread_self(), "given", (long)i);
    return NULL;
}

int main(void) {
    pthread_t t[N];
    char text[32];
    OK(pthread_barrier_init(&step, NULL, N + 1));
    set(pthread_self(), "main", 0);
    start_all(t, N, named);
    pthread_barrier_wait(&step);
    for (int i = 0; i < N; i++) {
        expect(t[i], "own", i);
        set(t[i], "given", i);
    }
    GIVES(pthread_setname_np(t[0], "sixteen-letters!"), ERANGE);
    pthread_barrier_wait(&step);
    join_all(t, N);
    expect(pthread_self(), "main", 0);
    MUST(slurp("/proc/self/comm", text, sizeof text));
    CHECK(strcmp(text, "main0\n") == 0, "the process is now called %s", text);
    return pass();
}
