/* The one process that the command looks into. It runs on meanwhile, so any record that is read
 * may be stale or torn, and any pointer in it wild. */
#ifndef WEFT_CLI_INSPECT_TARGET_H
#define WEFT_CLI_INSPECT_TARGET_H

#include "shim/observe/view.h"
#include "shim/observe/waits.h"

#include <argp.h>
#include <stdbool.h>

struct target {
    int pid;
    bool awake; /* its threads are Gs */
    struct wf_view view;
    wf_peek *read;
};
extern struct target target;

/* The end of an argp parser for "PID". */
error_t target_parse_pid(int key, char *arg, struct argp_state *state, int *pid);

/* Fails, naming the cause, unless the threads of that process are Gs of this version of weft. */
void target_open(int pid);

/* For a caller that knows where the view is and has the memory open. The target may be asleep. */
void target_adopt(int pid, uintptr_t view, wf_peek *read);

/* A wf_peek for /proc/PID/mem on the descriptor `fd`. */
wf_peek *target_reader(int fd);

bool target_has_ended(void);

/* Reads what the runtime never unmaps, or fails. */
void target_get(void *to, const void *from, size_t size);

/* The present, on the clock of the target's stamps. */
int64_t target_stamp(void);

/* Calls `visit` with a copy of each live G and its address. */
void target_each_thread(void (*visit)(const struct wf_thread *copy, uintptr_t address, void *data),
                        void *data);

struct totals {
    struct wf_counters count;
    struct wf_log log;
    unsigned live_ms;
};
struct totals target_totals(void);

#endif
