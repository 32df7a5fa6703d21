/* The target's Gs, as people and JSON see them. */
#ifndef WEFT_CLI_INSPECT_THREADS_H
#define WEFT_CLI_INSPECT_THREADS_H

#include "cli/inspect/target.h"

#include <jansson.h>
#include <stdio.h>

enum state { RUNNING, RUNNABLE, PREEMPTED, PARKED, IN_SYSCALL };

struct thread {
    uintptr_t address;
    int tid;
    char name[WF_NAME_SIZE + 1];
    enum state state;
    const char *waits_for; /* null unless it is parked or in a system call */
    uintptr_t object;      /* what it waits on, or 0 */
    int descriptor;        /* or -1 */
    int holder;            /* see wf_wait */
    bool timed;
    int64_t since; /* the stamp from which it has been in this state, or 0 if unknown */
    int64_t cpu_ns;
    enum wf_binding binding;
    int task; /* the M's tid, while it is on one */

    /* Where its own code stands, unless only that task's registers can tell. */
    bool has_regs;
    struct wf_regs regs;
    uintptr_t *pcs; /* from malloc; see unwind.h */
    size_t depth;
};

struct threads {
    struct thread *all; /* by tid */
    size_t count;
    int64_t stamp; /* when they were read */
};

struct thread thread_describe(const struct wf_thread *copy, uintptr_t address);

struct threads threads_read(void);
void threads_sort(struct threads *threads);
void threads_free(struct threads *threads);
struct thread *threads_find(const struct threads *threads, int tid);

/* "running", or what it waits for. */
const char *thread_activity(const struct thread *thread);

/* Its tid and quoted name. */
void thread_print_identity(const struct thread *thread, FILE *out);

/* That and its state, as in `thread 8 "a": mutex 0x4010, held by thread 7`. From malloc. */
char *thread_heading(const struct thread *thread);

/* Without its stack and times. */
json_t *thread_to_json(const struct thread *thread);

const char *binding_name(enum wf_binding binding);

#endif
