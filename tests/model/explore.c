/* usage: model [SCENARIO [EXTRA_DEPARTURES]]
 *
 * The depth-first search. Without arguments it lists the scenarios. Exits with 1 for a violation.
 *
 * A running task's buffered stores are in memory, so that its own plain reads see them. They are
 * swapped out for the values that they replaced while other tasks run. */
#include "tests/model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUFFERED_STORES 6
#define MOST_STEPS 20000
#define FAIR_STEPS 400 /* a task that takes so many in a row is waiting for another */
#define PAUSE_NS (2 * WF_US)

struct store {
    void *address;
    size_t size;
    uint64_t other;
};

static struct task {
    struct wf_context context;
    void (*run)(void *);
    void *argument;
    const void *channel; /* NULL unless blocked */
    const int64_t *deadline;
    bool may_end_early;
    int buffered;
    struct store buffer[BUFFERED_STORES];
} tasks[MODEL_TASKS], *current, *next;
static int task_count;
static char stacks[MODEL_TASKS][MODEL_STACK_SIZE] __attribute__((aligned(16)));
static void *explorer_sp;

/* The choices of this execution. Those below `fixed` repeat the previous one's. */
static struct choice { int taken, options, step, task; } choices[MOST_STEPS];
static int depth, fixed, departures_left, steps, steps_in_a_row;
static long executions;

int64_t model_now;
int model_actors;

void model_violation(const char *what) {
    printf("violation in execution %ld: %s\n", executions, what);
    for (const struct choice *c = choices; c < choices + depth; c++)
        if (c->taken) printf("  step %d, task %d: option %d\n", c->step, c->task, c->taken);
    exit(1);
}

static int choose(int options) {
    if (options < 2 || !departures_left || !model_actors) return 0;
    struct choice *choice = &choices[depth];
    if (depth++ >= fixed) *choice = (struct choice){0, options, steps, model_self()};
    if (choice->options != options || choice->step != steps) {
        printf("the scenario does not repeat itself\n");
        exit(2);
    }
    departures_left -= choice->taken != 0;
    return choice->taken;
}

static bool backtrack(void) {
    while (depth && ++choices[depth - 1].taken == choices[depth - 1].options) depth--;
    fixed = depth;
    return depth;
}

static void exchange(struct store *store) {
    uint64_t in_memory = 0;
    memcpy(&in_memory, store->address, store->size);
    memcpy(store->address, &store->other, store->size);
    store->other = in_memory;
}

static void show_stores(struct task *task) {
    for (int i = 0; i < task->buffered; i++) exchange(&task->buffer[i]);
}

static void hide_stores(struct task *task) {
    for (int i = task->buffered; i--;) exchange(&task->buffer[i]);
}

static void keep_latest_stores(int count) {
    memmove(current->buffer, current->buffer + current->buffered - count,
            count * sizeof(struct store));
    current->buffered = count;
}

void model_buffer_store(volatile void *address, size_t size) {
    if (!current) return;
    if (current->buffered == BUFFERED_STORES) keep_latest_stores(BUFFERED_STORES - 1);
    struct store *store = &current->buffer[current->buffered++];
    *store = (struct store){(void *)address, size, 0};
    memcpy(&store->other, store->address, size);
}

void model_drain_all_buffers(void) {
    for (struct task *task = tasks; task < tasks + task_count; task++) {
        if (task != current) show_stores(task);
        task->buffered = 0;
    }
}

static bool is_runnable(const struct task *task) {
    return !task->channel || *task->deadline <= model_now;
}

/* The tasks that might run in place of `task`, in turn. */
static int others(const struct task *task, bool even_early, struct task **found) {
    int count = 0;
    for (int i = 1; i < task_count; i++) {
        struct task *other = &tasks[(task - tasks + i) % task_count];
        if (is_runnable(other) || (even_early && other->may_end_early)) found[count++] = other;
    }
    return count;
}

static void leave_for(struct task *task) {
    next = task;
    wf_stack_switch(&current->context.sp, explorer_sp);
}

static void give_way(void) {
    struct task *found[MODEL_TASKS];
    current->buffered = 0;
    int count = others(current, false, found);
    leave_for(count ? found[current->channel ? choose(count) : 0] : NULL);
}

void model_pause(void) {
    model_now += PAUSE_NS;
    world_take_signal();
    give_way();
}

void model_step(void) {
    if (!current) return;
    if (++steps == MOST_STEPS / 2) model_violation("the actors make no progress");
    if (++steps_in_a_row > FAIR_STEPS) model_now += PAUSE_NS, give_way();
    if (!departures_left) return;
    struct task *found[MODEL_TASKS];
    int count = others(current, true, found), choice = choose(1 + count * (current->buffered + 1));
    if (!count || !choice--) return;
    keep_latest_stores(choice / count);
    leave_for(found[choice % count]);
}

void model_fence(void) {
    model_step();
    if (current) current->buffered = 0;
}

void model_block(const void *channel, const int64_t *deadline, bool may_end_early) {
    static const int64_t never = WF_NEVER;
    current->channel = channel;
    current->deadline = deadline ? deadline : &never;
    current->may_end_early = may_end_early;
    give_way();
}

void model_wake(const void *channel) {
    for (struct task *task = tasks; task < tasks + task_count; task++)
        if (task->channel == channel) task->channel = NULL;
}

static void run_task(void *task) {
    current->run(current->argument);
    for (;;) model_block(task, NULL, false);
}

int model_task(void (*run)(void *), void *argument) {
    model_require(task_count < MODEL_TASKS);
    struct task *task = &tasks[task_count];
    *task = (struct task){.run = run, .argument = argument};
    wf_context_start_at(&task->context, stacks[task_count] + MODEL_STACK_SIZE, run_task, task);
    return ++task_count;
}

int model_self(void) {
    return current ? (int)(current - tasks) + 1 : 0;
}

/* When nothing can run, time passes until something can, for as long as an actor is left. */
static struct task *first_runnable(void) {
    struct task *soonest = NULL;
    for (struct task *task = tasks; task < tasks + task_count; task++) {
        if (is_runnable(task)) return task;
        if (!soonest || *task->deadline < *soonest->deadline) soonest = task;
    }
    if (!model_actors || !soonest) return NULL;
    if (*soonest->deadline == WF_NEVER) model_violation("all tasks sleep, but an actor is left");
    model_now = *soonest->deadline;
    return soonest;
}

static void run_until_quiet(void) {
    for (next = NULL; (current = next ? next : first_runnable());) {
        current->channel = NULL;
        current->may_end_early = false;
        steps_in_a_row = 0;
        show_stores(current);
        wf_stack_switch(&explorer_sp, current->context.sp);
        hide_stores(current);
    }
}

static void explore(const struct scenario *scenario, int departures) {
    do {
        executions++;
        task_count = depth = steps = departures_left = model_actors = 0;
        world_reset(scenario);
        run_until_quiet();
        departures_left = departures;
        scenario->start();
        run_until_quiet();
        if (scenario->finish) scenario->finish();
    } while (backtrack());
    printf("%ld executions with up to %d departures\n", executions, departures);
}

int main(int argc, char **argv) {
    for (const struct scenario *scenario = scenarios; scenario->name; scenario++) {
        if (argc == 1)
            puts(scenario->name);
        else if (strcmp(scenario->name, argv[1]) == 0)
            explore(scenario, scenario->departures + (argc > 2 ? atoi(argv[2]) : 0));
    }
    return argc == 1 || executions > 1 ? 0 : 2;
}
