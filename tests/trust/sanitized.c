/* usage: sanitized [leak|race]
 *
 * For building with a sanitizer, which should object only to the fault that is named. At exit,
 * threads are still alive, and each holds the only pointer to a block. */
#include "tests/cases/case.h"

enum { THREADS = 4, ROUNDS = 1000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int holders;
static volatile int racy;
static void *volatile lost;
static const char *fault = "";

static void *commit_fault(void *unused) {
    for (int i = 0; i < ROUNDS; i++) {
        if (strcmp(fault, "race") == 0) racy++;
        if (strcmp(fault, "leak") == 0) lost = malloc(1);
    }
    return unused;
}

static void *hold(void *unused) {
    void *volatile block = malloc(1);
    witness();
    OK(pthread_mutex_lock(&mutex));
    holders++;
    OK(pthread_cond_signal(&changed));
    OK(pthread_mutex_unlock(&mutex));
    while (block) pause();
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    if (argc > 1) fault = argv[1];
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, commit_fault, NULL));
    join_all(threads, THREADS);
    for (int i = 0; i < THREADS; i++) OK(pthread_create(&threads[i], NULL, hold, NULL));
    OK(pthread_mutex_lock(&mutex));
    while (holders < THREADS) OK(pthread_cond_wait(&changed, &mutex));
    OK(pthread_mutex_unlock(&mutex));
    return dprintf(1, "ok: %s\n",
                   __atomic_load_n(&saw_a_g, __ATOMIC_SEQ_CST) ? "Gs" : "native threads") < 0;
}
