/* Two tellers lock two accounts in opposite orders. With an argument, a third thread runs on. */
#define _GNU_SOURCE
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t checking = PTHREAD_MUTEX_INITIALIZER, savings = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_started;

static void *save(void *unused) {
    pthread_setname_np(pthread_self(), "saver");
    pthread_mutex_lock(&checking);
    pthread_barrier_wait(&both_started);
    pthread_mutex_lock(&savings);
    return unused;
}

static void *spend(void *unused) {
    pthread_setname_np(pthread_self(), "spender");
    pthread_mutex_lock(&savings);
    pthread_barrier_wait(&both_started);
    pthread_mutex_lock(&checking);
    return unused;
}

static void *tick(void *unused) {
    while (usleep(100000) == 0) continue;
    return unused;
}

int main(int argc, char **argv) {
    (void)argv;
    pthread_t saver, spender, clock;
    pthread_barrier_init(&both_started, NULL, 2);
    pthread_create(&saver, NULL, save, NULL);
    pthread_create(&spender, NULL, spend, NULL);
    if (argc > 1) pthread_create(&clock, NULL, tick, NULL);
    pthread_join(saver, NULL);
    return 0;
}
