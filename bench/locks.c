/* Locks round a tiny critical section. A count that comes out short means that two got in. */
#include "bench/workloads.h"

#include <pthread.h>

enum { OPERATIONS_PER_WRITE = 100 };

static struct {
    union {
        pthread_mutex_t mutex;
        pthread_rwlock_t rwlock;
        pthread_spinlock_t spinlock;
    };
    volatile uint64_t count, copy; /* guarded by the lock; volatile keeps the two stores apart */
} shared CACHE_ALIGNED;

static void run_counting(void (*body)(struct worker *)) {
    uint64_t operations = measure_team(body);
    require(shared.count == operations, "two threads held the lock at once");
}

static void count_under_mutex(struct worker *self) {
    while (!stopping()) {
        PTHREAD(pthread_mutex_lock(&shared.mutex));
        shared.count++;
        PTHREAD(pthread_mutex_unlock(&shared.mutex));
        worker_count(self, 1);
    }
}

void run_mutex(void) {
    PTHREAD(pthread_mutex_init(&shared.mutex, NULL));
    run_counting(count_under_mutex);
}

static void count_under_spinlock(struct worker *self) {
    while (!stopping()) {
        PTHREAD(pthread_spin_lock(&shared.spinlock));
        shared.count++;
        PTHREAD(pthread_spin_unlock(&shared.spinlock));
        worker_count(self, 1);
    }
}

void run_spinlock(void) {
    PTHREAD(pthread_spin_init(&shared.spinlock, PTHREAD_PROCESS_PRIVATE));
    run_counting(count_under_spinlock);
}

static void mostly_read(struct worker *self) {
    while (!stopping()) {
        for (int i = 1; i < OPERATIONS_PER_WRITE; i++) {
            PTHREAD(pthread_rwlock_rdlock(&shared.rwlock));
            require(shared.count == shared.copy, "a reader saw half a write");
            PTHREAD(pthread_rwlock_unlock(&shared.rwlock));
        }
        PTHREAD(pthread_rwlock_wrlock(&shared.rwlock));
        shared.count += OPERATIONS_PER_WRITE;
        shared.copy += OPERATIONS_PER_WRITE;
        PTHREAD(pthread_rwlock_unlock(&shared.rwlock));
        worker_count(self, OPERATIONS_PER_WRITE);
    }
}

void run_rwlock(void) {
    PTHREAD(pthread_rwlock_init(&shared.rwlock, NULL));
    run_counting(mostly_read);
}
