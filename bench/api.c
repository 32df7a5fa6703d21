/* The workloads that use weft.h. Only weft-api-workload, which is linked with weft, has them. */
#include "bench/workloads.h"

#include <weft.h>

enum { BUFFER = 128, SOURCES = 4 };

static weft_chan_of(uint64_t) * chans;

static void make_chans(size_t count, size_t capacity) {
    chans = allocate_array(count, sizeof *chans);
    for (size_t i = 0; i < count; i++) chans[i] = require_memory(weft_make(uint64_t, capacity));
}

/* Sends 0, 1, 2 and so on until the time is up. */
static void produce(weft_chan_of(uint64_t) chan) {
    for (uint64_t item = 0; !stopping(); item++) weft_send(chan, item);
    weft_close(chan);
}

static void hand_off(struct worker *self) {
    weft_chan_of(uint64_t) in = chans[self->index];
    weft_chan_of(uint64_t) out = chans[!self->index];
    if (self->index == 0) weft_send(out, 1);
    weft_range(turn, in) {
        require(turn == 2 * worker_operations(self) + 2 - self->index, "a hand-off was lost");
        worker_count(self, 1);
        if (stopping()) break;
        weft_send(out, turn + 1);
    }
    weft_close(out);
}

void run_chan_handoff(void) {
    make_chans(2, 0);
    measure_team(hand_off);
}

static void stage(struct worker *self) {
    size_t index = self->index;
    if (index == 0) {
        produce(chans[0]);
    } else if (index + 1 < settings.threads) {
        weft_range(item, chans[index - 1]) weft_send(chans[index], item + 1);
        weft_close(chans[index]);
    } else {
        weft_range(item, chans[index - 1]) {
            require(item == worker_operations(self) + index - 1, "an item was lost");
            worker_count(self, 1);
        }
    }
}

void run_chan_pipeline(void) {
    make_chans(settings.threads - 1, BUFFER);
    measure_team(stage);
}

static void fan_in(struct worker *self) {
    if (self->index < SOURCES) {
        produce(chans[self->index]);
        return;
    }
    uint64_t item, expected[SOURCES] = {0};
    weft_case cases[SOURCES];
    for (int i = 0; i < SOURCES; i++) cases[i] = weft_recv_case(chans[i], &item);
    for (int open = SOURCES; open;) {
        int chosen = weft_select(cases, SOURCES, WEFT_FOREVER);
        require(chosen >= 0, "a select failed");
        if (cases[chosen].result) {
            cases[chosen].chan = NULL;
            open--;
        } else {
            require(item == expected[chosen]++, "an item was lost");
            worker_count(self, 1);
        }
    }
}

void run_chan_select(void) {
    make_chans(SOURCES, 0);
    measure_team(fan_in);
}

static weft_waitgroup group, waiting;
static struct child {
    weft_context *context;
    bool done; /* the child's until it leaves the group */
} * children;

static void start_children(void (*run)(void *)) {
    PTHREAD(weft_waitgroup_add(&group, (int)settings.threads));
    for (size_t i = 0; i < settings.threads; i++) PTHREAD(weft_go(run, &children[i]));
}

static void await_children(struct worker *self) {
    weft_waitgroup_wait(&group);
    for (size_t i = 0; i < settings.threads; i++) {
        require(children[i].done, "a G had not done its work");
        children[i].done = false;
    }
    worker_count(self, settings.threads);
}

static void finish(void *child) {
    ((struct child *)child)->done = true;
    weft_waitgroup_done(&group);
}

static void spawn_all(struct worker *self) {
    start_children(finish);
    await_children(self);
}

void run_spawn(void) {
    children = allocate_array(settings.threads, sizeof *children);
    measure_steps(spawn_all);
}

static void await_cancel(void *argument) {
    struct child *child = argument;
    weft_waitgroup_done(&waiting);
    weft_chan_recv(weft_context_done(child->context), NULL);
    require(weft_context_err(child->context) == ECANCELED, "a child was not cancelled");
    finish(child);
}

static weft_context *derive_children(void) {
    weft_context *root = require_memory(weft_context_with_cancel(weft_context_background()));
    for (size_t i = 0; i < settings.threads; i++)
        children[i].context = require_memory(weft_context_with_cancel(root));
    return root;
}

static void free_children(weft_context *root) {
    for (size_t i = 0; i < settings.threads; i++) {
        require(weft_context_err(children[i].context) == ECANCELED, "a child was not cancelled");
        weft_context_free(children[i].context);
    }
    weft_context_free(root);
}

static void cancel_contexts(struct worker *self) {
    weft_context *root = derive_children();
    weft_context_cancel(root);
    free_children(root);
    worker_count(self, settings.threads);
}

void run_cancel(void) {
    children = allocate_array(settings.threads, sizeof *children);
    measure_steps(cancel_contexts);
}

static int64_t cancelling_ns;
static uint64_t cancelled;

static void cancel_waiters(struct worker *self) {
    weft_context *root = derive_children();
    PTHREAD(weft_waitgroup_add(&waiting, (int)settings.threads));
    start_children(await_cancel);
    weft_waitgroup_wait(&waiting);
    int64_t start = now_ns();
    weft_context_cancel(root);
    await_children(self);
    cancelling_ns += now_ns() - start;
    cancelled += settings.threads;
    free_children(root);
}

void run_cancel_waiters(void) {
    children = allocate_array(settings.threads, sizeof *children);
    measure_steps(cancel_waiters);
    measure_set_value((double)cancelling_ns / (double)cancelled);
}
