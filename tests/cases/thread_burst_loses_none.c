/* Thousands of threads created in a burst by several creators, then all made runnable
 * by one broadcast, each run exactly once and hand their result to pthread_join. */
#include "case.h"

enum { CREATORS = 4, EACH = 600 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static int waiting, finished;

static void *leaf(void *arg) {
    pthread_mutex_lock(&lock);
    if (++waiting == CREATORS * EACH) pthread_cond_broadcast(&cond);
    while (waiting < CREATORS * EACH) pthread_cond_wait(&cond, &lock);
    finished++;
    pthread_mutex_unlock(&lock);
    return arg;
}

static void *creator(void *arg) {
    pthread_t t[EACH];
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 128 << 10);
    for (int i = 0; i < EACH; i++) t[i] = start_with(&attr, leaf, i + 1L);
    for (int i = 0; i < EACH; i++)
        CHECK(join(t[i]) == (void *)(i + 1L), "thread %d gave the wrong result", i);
    return NULL;
}

int main(void) {
    pthread_t t[CREATORS];
    start_all(t, CREATORS, creator);
    join_all(t, CREATORS);
    CHECK(finished == CREATORS * EACH, "%d threads finished, not %d", finished, CREATORS * EACH);
    return pass();
}
