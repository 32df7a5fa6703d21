#include "shim/start/tasks.h"

#include "runtime/base/text.h"

#include <dirent.h>
#include <fcntl.h>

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

static bool runs_program_code(const char *tid) {
    char path[64];
    uint64_t flags = 0;
    wf_format(path, sizeof path, TASKS "/%s/stat", tid);
    long error = wf_each_line(path, read_flags, &flags);
    return error != -ENOENT && error != -ESRCH && !(flags & (PF_IO_WORKER | PF_USER_WORKER));
}

bool wf_has_other_threads(void) {
    long folder = wf_sys(openat, AT_FDCWD, TASKS, O_RDONLY | O_CLOEXEC), size = 0, threads = 0;
    if (folder < 0) return true;
    _Alignas(struct dirent64) char entries[sizeof(struct dirent64)];
    while (threads <= 1 && (size = wf_sys(getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (void *)(entries + at);
            threads += entry->d_name[0] != '.' && runs_program_code(entry->d_name);
            at += entry->d_reclen;
        }
    }
    wf_sys(close, folder);
    return threads > 1 || size < 0;
}
