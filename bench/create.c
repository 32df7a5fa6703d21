/* Creating and joining threads with default attributes. Each one hands back a checked result. */
#include "bench/workloads.h"

#include <pthread.h>

enum { CREATES_PER_STEP = 64 };

struct task {
    pthread_t thread;
    size_t size; /* the threads that it stands for, itself included */
    size_t done; /* how many of them ran; the task's until it is joined */
};

static void start(struct task *task, size_t size, void *(*body)(void *)) {
    *task = (struct task){.size = size};
    PTHREAD(pthread_create(&task->thread, NULL, body, task));
}

static size_t finish(struct task *task) {
    void *result;
    PTHREAD(pthread_join(task->thread, &result));
    require(result == task && task->done == task->size, "a joined thread had not done its work");
    return task->done;
}

static void *leaf(void *task) {
    ((struct task *)task)->done = 1;
    return task;
}

static void create_in_turn(struct worker *self) {
    for (int i = 0; i < CREATES_PER_STEP; i++) {
        struct task task;
        start(&task, 1, leaf);
        worker_count(self, finish(&task));
    }
}

void run_create(void) {
    measure_steps(create_in_turn);
}

static struct task *burst;

static void create_at_once(struct worker *self) {
    for (size_t i = 0; i < settings.threads; i++) start(&burst[i], 1, leaf);
    for (size_t i = 0; i < settings.threads; i++) worker_count(self, finish(&burst[i]));
}

void run_create_burst(void) {
    burst = allocate_array(settings.threads, sizeof *burst);
    measure_steps(create_at_once);
}

static void *branch(void *argument) {
    struct task *task = argument, children[2];
    size_t sizes[2] = {task->size / 2, (task->size - 1) / 2};
    task->done = 1;
    for (int i = 0; i < 2; i++)
        if (sizes[i]) start(&children[i], sizes[i], branch);
    for (int i = 0; i < 2; i++)
        if (sizes[i]) task->done += finish(&children[i]);
    return task;
}

static void create_tree(struct worker *self) {
    struct task root;
    start(&root, settings.threads, branch);
    worker_count(self, finish(&root));
}

void run_create_tree(void) {
    measure_steps(create_tree);
}
