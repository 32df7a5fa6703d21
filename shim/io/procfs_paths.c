/* The calls that take a path: see procfs.h. */
#include "runtime/base/text.h"
#include "runtime/mem/stack.h"
#include "runtime/park/bind.h"
#include "shim/io/calls.h"
#include "shim/io/procfs.h"
#include "shim/signal/signal.h"

#include <fcntl.h>
#include <sys/stat.h>

#define LONGEST_PATH 160

struct place {
    enum wf_kind kind;
    int tid;
    bool is_thread_self; /* the link itself */
    bool missing;        /* it names a thread that has ended */
    char path[LONGEST_PATH + 32];
};

static bool copy_path(char *path, size_t size, const char *given) {
    for (size_t i = 0; i < size; i++) {
        if (!wf_user_load8(given + i, (uint8_t *)&path[i])) return false;
        if (!path[i]) return true;
    }
    return false;
}

/* What follows the first component of `path`, if that is `name`. */
static const char *below(const char *path, const char *name) {
    const char *rest = path ? wf_after(path, name) : NULL;
    if (!rest || (*rest && *rest != '/')) return NULL;
    while (*rest == '/') rest++;
    return rest;
}

static const char *below_number(const char *path, uint64_t *number) {
    const char *rest = path ? wf_parse(path, 10, number) : NULL;
    return rest && *number <= INT32_MAX ? below(rest, "") : NULL;
}

static void enter_thread(struct place *place, struct wf_thread *caller, long tid,
                         const char *rest) {
    struct wf_thread *thread = wf_thread_of(wf_g_find(tid));
    place->missing = !thread && wf_is_virtual_tid(tid);
    if (!thread) return;
    /* Security labels are written by a task to its own file, and then stay with it. */
    if (thread == caller && below(rest, "attr"))
        wf_bind(&caller->g, &caller->g, WF_BOUND_CREDENTIALS);
    place->tid = (int)tid;
    place->kind = !*rest                     ? WF_FD_THREAD_FOLDER
                  : wf_equal(rest, "comm")   ? WF_FD_THREAD_NAME
                  : wf_equal(rest, "stat")   ? WF_FD_THREAD_STAT
                  : wf_equal(rest, "status") ? WF_FD_THREAD_STATUS
                  : wf_equal(rest, "fd")     ? WF_FD_LIST_OF_FDS
                                             : WF_FD_UNKNOWN;
    wf_format(place->path, sizeof place->path, "/proc/self/task/%d/%s", wf_thread_task(thread),
              rest);
}

static void enter_tasks(struct place *place, struct wf_thread *caller, const char *rest) {
    uint64_t tid;
    if (!*rest || wf_equal(rest, "."))
        place->kind = WF_FD_LIST_OF_TASKS;
    else if ((rest = below_number(rest, &tid)))
        enter_thread(place, caller, (long)tid, rest);
}

static void enter_proc(struct place *place, struct wf_thread *caller, const char *path) {
    const char *rest = below(path, "thread-self"), *tasks;
    uint64_t id = (uint64_t)wf_pid();
    if (rest) {
        place->is_thread_self = wf_equal(path, "thread-self");
        enter_thread(place, caller, caller->g.tid, rest);
        return;
    }
    if (!(rest = below(path, "self")) && !(rest = below_number(path, &id))) return;
    if (wf_is_virtual_tid((long)id) || (id == (uint64_t)wf_pid() && wf_equal(rest, "comm")))
        enter_thread(place, caller, (long)id, rest);
    else if (id == (uint64_t)wf_pid() && (tasks = below(rest, "task")))
        enter_tasks(place, caller, tasks);
    else if (id == (uint64_t)wf_pid() && (tasks = below(rest, "fd")) && !*tasks)
        place->kind = WF_FD_LIST_OF_FDS;
}

static bool takes_folder(long nr) {
    return nr != SYS_open && nr != SYS_stat && nr != SYS_lstat && nr != SYS_access &&
           nr != SYS_readlink;
}

static WF_NOINLINE void resolve(struct place *place, struct wf_thread *caller, int folder,
                                const char *given) {
    char path[LONGEST_PATH];
    if (!copy_path(path, sizeof path, given)) return;
    const char *rest = below(path, "/proc");
    /* Otherwise sysmon could close a free stack that the program has just seen as readable. */
    if (rest && wf_equal(wf_find(path, '\0') - 4, "maps")) wf_stacks_settle();
    if (rest)
        enter_proc(place, caller, rest);
    else if (wf_equal(path, "/dev/fd"))
        place->kind = WF_FD_LIST_OF_FDS;
    else if (path[0] == '/')
        return;
    else if (wf_known_kind(caller, folder) == WF_FD_LIST_OF_TASKS)
        enter_tasks(place, caller, path);
    else if (wf_known_kind(caller, folder) == WF_FD_THREAD_FOLDER && path[0])
        enter_thread(place, caller, wf_descriptor(folder)->tid, path);
}

/* Points the call at the real path. Returns the index of that argument. */
static int redirect(struct place *place, struct wf_thread *thread, struct wf_call *call) {
    int index = takes_folder(call->nr), folder = index ? (int)call->arg[0] : AT_FDCWD;
    const char *given = (char *)call->arg[index];
    place->kind = WF_FD_UNKNOWN;
    place->tid = 0;
    place->is_thread_self = place->missing = false;
    place->path[0] = '\0';
    char start[5] = {0};
    copy_path(start, sizeof start - 1, given);
    if (wf_equal(start, "/pro") || wf_equal(start, "/dev") ||
        wf_known_kind(thread, folder) >= WF_FD_LIST_OF_TASKS)
        resolve(place, thread, folder, given);
    if (place->path[0] && !place->is_thread_self) call->arg[index] = (long)place->path;
    return index;
}

long wf_call_open(struct wf_thread *thread, struct wf_call *call) {
    struct place place;
    int index = redirect(&place, thread, call);
    if (place.missing) return -ENOENT;
    if (place.is_thread_self) call->arg[index] = (long)place.path;
    long fd = wf_forward(thread, call);
    struct wf_descriptor *descriptor = wf_descriptor_created(thread, fd, place.kind);
    if (descriptor && place.kind) descriptor->tid = place.tid;
    return fd;
}

/* The links of the task folder count the threads. */
static long count_threads(long result, void *links) {
    uint32_t count = 2, index = 0;
    while (!result && wf_g_next(&index)) count++;
    if (!result) wf_user_store32(links, count);
    return result;
}

long wf_call_stat(struct wf_thread *thread, struct wf_call *call) {
    struct place place;
    int index = redirect(&place, thread, call);
    if (place.missing) return -ENOENT;
    uint8_t first = 0;
    if (index && wf_is_hidden(thread, (int)call->arg[0]) &&
        !(wf_user_load8((void *)call->arg[1], &first) && first == '/'))
        return -EBADF;
    long result = wf_forward(thread, call);
    if (place.kind != WF_FD_LIST_OF_TASKS) return result;
    if (call->nr == SYS_statx)
        return count_threads(result, &((struct statx *)call->arg[4])->stx_nlink);
    return count_threads(result, &((struct stat *)call->arg[index + 1])->st_nlink);
}

long wf_call_fstat(struct wf_thread *thread, struct wf_call *call) {
    if (wf_is_hidden(thread, (int)call->arg[0])) return -EBADF;
    long result = wf_forward(thread, call);
    if (wf_known_kind(thread, (int)call->arg[0]) != WF_FD_LIST_OF_TASKS) return result;
    return count_threads(result, &((struct stat *)call->arg[1])->st_nlink);
}

/* access and readlink. */
long wf_call_look_up(struct wf_thread *thread, struct wf_call *call) {
    struct place place;
    int index = redirect(&place, thread, call);
    if (place.missing) return -ENOENT;
    bool reads_link = call->nr == SYS_readlink || call->nr == SYS_readlinkat;
    if (!place.is_thread_self || !reads_link || (int)call->arg[index + 2] <= 0)
        return wf_forward(thread, call);
    int64_t length =
        (int64_t)wf_format(place.path, sizeof place.path, "%d/task/%d", wf_pid(), thread->g.tid);
    length = wf_min(length, (int)call->arg[index + 2]);
    return wf_user_copy((void *)call->arg[index + 1], place.path, (size_t)length) ? length
                                                                                  : -EFAULT;
}
