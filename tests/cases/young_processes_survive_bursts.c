/* One short-lived process after another wakes a crowd of threads by broadcast, over and over. The
 * run queues are then on their first lap, with slots that were never written. */
#include "case.h"

enum { CROWD = 100, ROUNDS = 200 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static atomic_int arrivals;
static sem_t all_arrived;
static long round_now;

static void *follow_rounds(void *unused) {
    for (long round = 0;; round++) {
        if (++arrivals % CROWD == 0) MUST(sem_post(&all_arrived));
        OK(pthread_mutex_lock(&mutex));
        while (round_now == round) OK(pthread_cond_wait(&news, &mutex));
        OK(pthread_mutex_unlock(&mutex));
        spin(0.002);
    }
    return unused;
}

static void lead_rounds(long unused) {
    pthread_t crowd[CROWD];
    MUST(sem_init(&all_arrived, 0, 0));
    start_all(crowd, CROWD, follow_rounds);
    for (int round = 0; round < ROUNDS; round++) {
        MUST(sem_wait(&all_arrived));
        usleep(20);
        OK(pthread_mutex_lock(&mutex));
        round_now++;
        OK(pthread_mutex_unlock(&mutex));
        OK(pthread_cond_broadcast(&news));
    }
}

int main(void) {
    long processes = 0;
    for (double end = now() + 1; now() < end;) in_child(lead_rounds, processes++);
    wake_weft();
    return pass();
}
