/* The first of two waiters is held in a signal handler, as by a collector. A condition's signal, a
 * semaphore's post and a mutex's unlock all go to the other. */
#include "sockets.h"

enum { CONDITION, SEMAPHORE, MUTEX, WAYS };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int jobs;
static atomic_int held;

static void stay_held(int signal) {
    for (held = 1; held;) nap(1);
}

static long take_job(long way) {
    if (way == SEMAPHORE) return sem_wait(&semaphore);
    OK(pthread_mutex_lock(&mutex));
    while (way == CONDITION && !jobs) OK(pthread_cond_wait(&cond, &mutex));
    jobs = 0;
    return pthread_mutex_unlock(&mutex);
}

static void give_job(long way) {
    if (way == SEMAPHORE) MUST(sem_post(&semaphore));
    if (way != CONDITION) return;
    OK(pthread_mutex_lock(&mutex));
    jobs = 1;
    OK(pthread_cond_signal(&cond));
    OK(pthread_mutex_unlock(&mutex));
}

int main(void) {
    handle(SIGUSR1, stay_held, SA_RESTART);
    MUST(sem_init(&semaphore, 0, 0));
    for (long way = 0; way < WAYS; way++) {
        struct call first, second;
        if (way == MUTEX) OK(pthread_mutex_lock(&mutex));
        block_in(&first, take_job, way);
        block_in(&second, take_job, way);
        OK(pthread_kill(first.thread, SIGUSR1));
        AWAIT(held, "the handler did not run");
        if (way == MUTEX) OK(pthread_mutex_unlock(&mutex));
        give_job(way);
        OK(RESULT(&second));
        held = 0;
        give_job(way);
        OK(RESULT(&first));
    }
    return pass();
}
