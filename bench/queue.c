/* Producers and consumers on the textbook bounded queue: one mutex, two condition variables. */
#include "bench/workloads.h"

#include <pthread.h>

enum {
    QUEUE_CAPACITY = 64,
    PIPELINE_CAPACITY = 2,   /* so small that the stages keep waking each other */
    PIPELINE_STEPS = 100000, /* some tens of microseconds: several wake-ups' worth */
    LAST_ITEM = 0,
};

static struct {
    pthread_mutex_t mutex; /* guards all but the capacity, which is set once */
    pthread_cond_t not_full, not_empty;
    size_t capacity, head, length;
    uint64_t items[QUEUE_CAPACITY];
} queue CACHE_ALIGNED = {.mutex = PTHREAD_MUTEX_INITIALIZER,
                         .not_full = PTHREAD_COND_INITIALIZER,
                         .not_empty = PTHREAD_COND_INITIALIZER};

static uint64_t steps_per_item;
static _Atomic uint64_t balance; /* sent less received; relaxed, as joining orders it */

static void put(uint64_t item) {
    PTHREAD(pthread_mutex_lock(&queue.mutex));
    while (queue.length == queue.capacity)
        PTHREAD(pthread_cond_wait(&queue.not_full, &queue.mutex));
    queue.items[(queue.head + queue.length++) % QUEUE_CAPACITY] = item;
    PTHREAD(pthread_cond_signal(&queue.not_empty));
    PTHREAD(pthread_mutex_unlock(&queue.mutex));
}

static uint64_t get(void) {
    PTHREAD(pthread_mutex_lock(&queue.mutex));
    while (queue.length == 0) PTHREAD(pthread_cond_wait(&queue.not_empty, &queue.mutex));
    uint64_t item = queue.items[queue.head++ % QUEUE_CAPACITY];
    queue.length--;
    PTHREAD(pthread_cond_signal(&queue.not_full));
    PTHREAD(pthread_mutex_unlock(&queue.mutex));
    return item;
}

static void produce(void) {
    uint64_t sum = 0;
    for (uint64_t item = LAST_ITEM + 1; !stopping(); item++) {
        if (steps_per_item) compute(steps_per_item);
        put(item);
        sum += item;
    }
    put(LAST_ITEM);
    atomic_fetch_add_explicit(&balance, sum, memory_order_relaxed);
}

static void consume(struct worker *self) {
    uint64_t sum = 0;
    for (uint64_t item; (item = get()) != LAST_ITEM; sum += item) {
        if (steps_per_item) compute(steps_per_item);
        worker_count(self, 1);
    }
    atomic_fetch_sub_explicit(&balance, sum, memory_order_relaxed);
}

static void take_a_side(struct worker *self) {
    if (self->index % 2)
        consume(self);
    else
        produce();
}

static void run_sides(size_t capacity, uint64_t steps) {
    queue.capacity = capacity;
    steps_per_item = steps;
    settings.threads -= settings.threads % 2; /* each producer stops one consumer */
    measure_team(take_a_side);
    require(atomic_load_explicit(&balance, memory_order_relaxed) == 0,
            "an item was lost or repeated");
}

void run_queue(void) {
    run_sides(QUEUE_CAPACITY, 0);
}

void run_pipeline(void) {
    run_sides(PIPELINE_CAPACITY, PIPELINE_STEPS);
}
