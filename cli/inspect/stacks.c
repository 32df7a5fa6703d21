#include "cli/inspect/stacks.h"

#include "cli/display.h"
#include "cli/fail.h"
#include "cli/inspect/symbols.h"
#include "cli/inspect/unwind.h"
#include "cli/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LISTED_PER_GROUP = 8 };

/* The state says what weft's own frames would. */
static void capture(struct thread *thread) {
    unwind_thread(thread);
    size_t own = 0;
    while (own + 1 < thread->depth && symbols_place(thread->pcs[own])->in_weft) own++;
    thread->depth -= own;
    if (own) memmove(thread->pcs, thread->pcs + own, thread->depth * sizeof *thread->pcs);
}

struct threads stacks_read(void) {
    struct threads threads = threads_read();
    for (size_t i = 0; i < threads.count; i++) capture(&threads.all[i]);
    return threads;
}

static int64_t age_of(const struct threads *threads, const struct thread *thread) {
    return wf_max(threads->stamp - thread->since, 0);
}

static void print_frame(const struct place *place, const struct frame *frame, FILE *out) {
    if (frame->function)
        text_print(frame->function, out);
    else
        fprintf(out, "%#" PRIxPTR, place->pc);
    if (!frame->file && !place->module) return;
    fputs(frame->file ? " at " : " in ", out);
    text_print(frame->file ? frame->file : place->module, out);
    if (frame->file) fprintf(out, ":%d", frame->line);
}

static void print_stack(const struct thread *thread, FILE *out) {
    if (!thread->depth)
        fputs("    no stack: it has ended, kept moving, or runs and cannot be traced\n", out);
    for (size_t i = 0; i < thread->depth; i++) {
        const struct place *place = symbols_place(thread->pcs[i]);
        for (size_t j = 0; j < place->count; j++) {
            fputs("    ", out);
            print_frame(place, &place->frames[j], out);
            fputc('\n', out);
        }
    }
}

static void print_heading(const struct threads *threads, const struct thread *thread, FILE *out) {
    char *heading = thread_heading(thread);
    fputs(heading, out);
    free(heading);
    if (thread->since)
        fprintf(out, ", for %s", display_quantity((double)age_of(threads, thread), "ns").text);
    fputc('\n', out);
}

static int compare_stacks(const struct thread *a, const struct thread *b) {
    if (a->depth != b->depth) return a->depth < b->depth ? -1 : 1;
    int order = a->depth ? memcmp(a->pcs, b->pcs, a->depth * sizeof *a->pcs) : 0;
    return order ? order : strcmp(thread_activity(a), thread_activity(b));
}

static int by_stack_then_tid(const void *first, const void *second) {
    const struct thread *a = first, *b = second;
    int order = compare_stacks(a, b);
    return order ? order : a->tid - b->tid;
}

struct group {
    const struct thread *first;
    size_t count;
};

static int by_first_tid(const void *a, const void *b) {
    return ((const struct group *)a)->first->tid - ((const struct group *)b)->first->tid;
}

static void print_group(const struct threads *threads, const struct group *group, FILE *out) {
    fputc('\n', out);
    if (group->count > 1) fprintf(out, "%zu threads with the same stack:\n", group->count);
    for (size_t i = 0; i < group->count && i < LISTED_PER_GROUP; i++)
        print_heading(threads, &group->first[i], out);
    if (group->count > LISTED_PER_GROUP)
        fprintf(out, "and %zu more\n", group->count - LISTED_PER_GROUP);
    print_stack(group->first, out);
}

void stacks_print(const struct threads *threads, FILE *out) {
    if (!threads->count) return;
    struct thread *sorted = allocate(threads->count, sizeof *sorted);
    memcpy(sorted, threads->all, threads->count * sizeof *sorted);
    qsort(sorted, threads->count, sizeof *sorted, by_stack_then_tid);
    struct group *groups = allocate(threads->count, sizeof *groups);
    size_t count = 0;
    for (size_t i = 0; i < threads->count; i++) {
        if (i == 0 || compare_stacks(&sorted[i - 1], &sorted[i]) != 0)
            groups[count++].first = &sorted[i];
        groups[count - 1].count++;
    }
    qsort(groups, count, sizeof *groups, by_first_tid);
    for (size_t i = 0; i < count; i++) print_group(threads, &groups[i], out);
    free(groups);
    free(sorted);
}

static const struct thread *blocker_of(const struct threads *threads, const struct thread *thread) {
    return thread->holder && !thread->timed ? threads_find(threads, thread->holder) : NULL;
}

/* Calls `visit` with one thread of each cycle. */
static void each_cycle(const struct threads *threads,
                       void (*visit)(const struct threads *, const struct thread *, void *),
                       void *data) {
    size_t *walks = allocate(threads->count + 1, sizeof *walks);
    for (size_t walk = 1; walk <= threads->count; walk++) {
        const struct thread *thread = &threads->all[walk - 1];
        for (; thread && !walks[thread - threads->all]; thread = blocker_of(threads, thread))
            walks[thread - threads->all] = walk;
        if (thread && walks[thread - threads->all] == walk) visit(threads, thread, data);
    }
    free(walks);
}

/* The innermost frame that is not a wrapper from libc or a system header. */
static void print_caller(const struct thread *thread, FILE *out) {
    for (size_t i = 0; i < thread->depth; i++) {
        const struct place *place = symbols_place(thread->pcs[i]);
        const char *module = place->module ? basename(place->module) : "";
        if (place->in_weft || strstr(module, "libc.so") || strstr(module, "libstdc++.so")) continue;
        for (size_t j = 0; j < place->count; j++) {
            const struct frame *frame = &place->frames[j];
            if (frame->file && strstr(frame->file, "/include/") && strstr(frame->file, "/c++/"))
                continue;
            fputs("\n    in ", out);
            print_frame(place, frame, out);
            return;
        }
    }
}

static void print_link(const struct thread *thread, const struct thread *blocker, FILE *out) {
    fputs("  ", out);
    thread_print_identity(thread, out);
    if (thread->object) {
        char *variable = symbols_variable(thread->object);
        fprintf(out, " waits for %s %#" PRIxPTR, thread->waits_for, thread->object);
        if (variable) fputs(" (", out), text_print(variable, out), fputc(')', out);
        free(variable);
    }
    fputs(thread->object ? ", held by " : " waits to join ", out);
    thread_print_identity(blocker, out);
    print_caller(thread, out);
    fputc('\n', out);
}

static void print_cycle(const struct threads *threads, const struct thread *first, void *out) {
    fputs("\ncycle of waits:\n", out);
    const struct thread *thread = first;
    do print_link(thread, blocker_of(threads, thread), out);
    while ((thread = blocker_of(threads, thread)) != first);
}

/* Threads are read one after another, so short waits may seem to form a cycle that never was. */
static bool stood_throughout(const struct threads *threads, const struct thread *first) {
    const struct thread *thread = first;
    do
        if (thread->since >= threads->stamp) return false;
    while ((thread = blocker_of(threads, thread)) != first);
    return true;
}

static void print_if_real(const struct threads *threads, const struct thread *first, void *out) {
    if (stood_throughout(threads, first)) print_cycle(threads, first, out);
}

void stacks_print_cycles(const struct threads *threads, FILE *out) {
    each_cycle(threads, print_if_real, out);
}

void stacks_print_cycle_of(struct threads *threads, int tid, FILE *out) {
    struct threads cycle = {.stamp = threads->stamp};
    for (struct thread *thread = threads_find(threads, tid); thread && !thread->pcs;
         thread = threads_find(threads, thread->holder)) {
        capture(thread);
        cycle.all = make_room(cycle.all, cycle.count, sizeof *thread);
        cycle.all[cycle.count++] = *thread;
        if (!thread->pcs) break;
    }
    threads_sort(&cycle);
    stacks_print_cycles(&cycle, out);
    stacks_print(&cycle, out);
    free(cycle.all);
}

static json_t *stack_to_json(const struct thread *thread) {
    json_t *frames = json_array();
    for (size_t i = 0; i < thread->depth; i++) {
        const struct place *place = symbols_place(thread->pcs[i]);
        for (const struct frame *f = place->frames; f < place->frames + place->count; f++)
            json_array_append_new(frames, json_pack("{so so* so* so* so*}", "pc",
                                                    json_sprintf("%#" PRIxPTR, place->pc),
                                                    "function", text_to_json(f->function), "file",
                                                    text_to_json(f->file), "line",
                                                    f->file ? json_integer(f->line) : NULL,
                                                    "module", text_to_json(place->module)));
    }
    return frames;
}

static void add_cycle(const struct threads *threads, const struct thread *first, void *cycles) {
    if (!stood_throughout(threads, first)) return;
    json_t *tids = json_array();
    const struct thread *thread = first;
    do json_array_append_new(tids, json_integer(thread->tid));
    while ((thread = blocker_of(threads, thread)) != first);
    json_array_append_new(cycles, tids);
}

/* A thread at a time: the document for a million would not fit in memory. */
void stacks_print_json(const struct threads *threads, FILE *out) {
    json_t *cycles = json_array(), *stack = NULL;
    each_cycle(threads, add_cycle, cycles);
    fprintf(out, "{\"pid\": %d, \"cycles\": ", target.pid);
    display_json_part(cycles, out);
    fputs(", \"threads\": [", out);
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = &threads->all[i];
        if (i == 0 || compare_stacks(thread - 1, thread) != 0) {
            json_decref(stack);
            stack = stack_to_json(thread);
        }
        json_t *entry = thread_to_json(thread);
        if (thread->since)
            json_object_set_new(entry, "for_ns", json_integer(age_of(threads, thread)));
        json_object_set_new(entry, "cpu_ns", json_integer(thread->cpu_ns));
        json_object_set(entry, "stack", stack);
        fputs(i ? ",\n" : "\n", out);
        display_json_part(entry, out);
    }
    json_decref(stack);
    fputs("\n]}\n", out);
}
