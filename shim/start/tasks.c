#include "shim/start/tasks.h"

#include "runtime/base/text.h"

#define TASKS "/proc/self/task"
#define PF_IO_WORKER 0x10
#define PF_USER_WORKER 0x4000
#define FIELDS_FROM_NAME_TO_FLAGS 7

/* The name may hold any byte, so the fields are counted from the last bracket. */
static void read_flags(const char *line, void *flags) {
    const char *field = NULL;
    for (; *line; line++)
        if (*line == ')') field = line;
    for (int i = 0; field && *field && i < FIELDS_FROM_NAME_TO_FLAGS; i++)
        field = wf_find(field + 1, ' ');
    if (field && *field) wf_parse(field + 1, 10, flags);
}

static void count_if_programs(const char *tid, void *count) {
    char path[64];
    uint64_t flags = 0;
    wf_format(path, sizeof path, TASKS "/%s/stat", tid);
    long error = wf_each_line(path, read_flags, &flags);
    *(long *)count +=
        error != -ENOENT && error != -ESRCH && !(flags & (PF_IO_WORKER | PF_USER_WORKER));
}

bool wf_has_other_threads(void) {
    long threads = 0;
    return wf_each_entry(TASKS, count_if_programs, &threads) || threads > 1;
}
