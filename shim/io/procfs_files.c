/* What the files and folders in /proc hold: see procfs.h. */
#include "runtime/base/text.h"
#include "runtime/core/cputime.h"
#include "shim/io/calls.h"
#include "shim/io/procfs.h"
#include "shim/signal/signal.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#define TEXT_SIZE 4096
#define NS_PER_CLOCK_TICK (10 * WF_MS)
#define FIELD_STATE 3
#define FIELD_USER_TIME 14
#define FIELD_SYSTEM_TIME 15
#define ENTRY_HEADER offsetof(struct dirent64, d_name)

struct text {
    size_t length;
    char bytes[TEXT_SIZE];
};

#define append(text, ...)                                                                          \
    ((text)->length +=                                                                             \
     wf_format((text)->bytes + (text)->length, TEXT_SIZE - (text)->length, __VA_ARGS__))

static bool is_asleep(const struct wf_thread *thread) {
    const struct wf_m *m = wf_load(&thread->g.m);
    return wf_load(&thread->g.parked_on) ||
           (m && wf_load(&m->g) == &thread->g && wf_load(&m->state) & WF_M_SYSCALL);
}

static void edit_stat(struct text *text, struct wf_thread *thread, const char *real) {
    const char *at = real;
    for (const char *c = real; *c; c++)
        if (*c == ')') at = c + 1;
    append(text, "%d (%s)", thread->g.tid, thread->name);
    for (int field = FIELD_STATE; *at == ' '; field++) {
        const char *end = wf_find(at + 1, ' ');
        if (field == FIELD_STATE)
            append(text, " %c", is_asleep(thread) ? 'S' : 'R');
        else if (field == FIELD_USER_TIME)
            append(text, " %ld", wf_g_cpu_time(&thread->g) / NS_PER_CLOCK_TICK);
        else if (field == FIELD_SYSTEM_TIME)
            append(text, " 0");
        else
            append(text, "%.*s", (int)(end - at), at);
        at = end;
    }
}

static void append_set(struct text *text, const char *key, uint64_t set) {
    append(text, "%s\t", key);
    for (int shift = 60; shift >= 0; shift -= 4) append(text, "%lx", set >> shift & 15);
}

static void append_escaped_name(struct text *text, const char *name) {
    append(text, "Name:\t");
    for (; *name; name++) {
        if (*name == '\n' || *name == '\\') append(text, "\\");
        append(text, "%c", *name == '\n' ? 'n' : *name);
    }
}

static void edit_status(struct text *text, struct wf_thread *thread, const char *line) {
    for (const char *end; *line; line = end + !!*end) {
        end = wf_find(line, '\n');
        if (wf_after(line, "Name:"))
            append_escaped_name(text, thread->name);
        else if (wf_after(line, "State:"))
            append(text, "State:\t%s", is_asleep(thread) ? "S (sleeping)" : "R (running)");
        else if (wf_after(line, "Pid:"))
            append(text, "Pid:\t%d", thread->g.tid);
        else if (wf_after(line, "NSpid:"))
            append(text, "NSpid:\t%d", thread->g.tid);
        else if (wf_after(line, "SigPnd:"))
            append_set(text, "SigPnd:", wf_load(&thread->signals.pending));
        else if (wf_after(line, "SigBlk:"))
            append_set(text, "SigBlk:", wf_load(&thread->signals.mask));
        else if (wf_after(line, "voluntary_ctxt_switches:"))
            append(text, "voluntary_ctxt_switches:\t%u", thread->g.parks);
        else
            append(text, "%.*s", (int)(end - line), line);
        append(text, "\n");
    }
}

static long read_at(int fd, const struct wf_descriptor *descriptor, struct iovec buffer,
                    long offset) {
    char real[TEXT_SIZE];
    long length = wf_sys(pread64, fd, real, sizeof real - 1, 0);
    struct wf_thread *thread = wf_thread_of(wf_g_find(descriptor->tid));
    if (length < 0 || offset < 0 || !thread)
        return length < 0 ? length : offset < 0 ? -EINVAL : -ESRCH;
    real[length] = '\0';
    struct text text;
    text.length = 0;
    if (descriptor->kind == WF_FD_THREAD_NAME)
        append(&text, "%s\n", thread->name);
    else if (descriptor->kind == WF_FD_THREAD_STAT)
        edit_stat(&text, thread, real);
    else
        edit_status(&text, thread, real);
    length =
        wf_max(0, wf_min((int64_t)text.length - offset, (int64_t)(buffer.iov_len & INT64_MAX)));
    return !length || wf_user_copy(buffer.iov_base, text.bytes + offset, (size_t)length) ? length
                                                                                         : -EFAULT;
}

long wf_call_pread64(struct wf_thread *thread, struct wf_call *call) {
    int fd = (int)call->arg[0];
    if (wf_likely(wf_known_kind(thread, fd) < WF_FD_THREAD_NAME)) return wf_forward(thread, call);
    return read_at(fd, wf_descriptor(fd),
                   (struct iovec){(void *)call->arg[1], (size_t)call->arg[2]}, call->arg[3]);
}

static long write_name(struct wf_thread *caller, int fd, int tid, struct iovec buffer) {
    char name[WF_NAME_SIZE];
    size_t length = buffer.iov_len < sizeof name ? buffer.iov_len : sizeof name;
    struct wf_thread *thread = wf_thread_of(wf_g_find(tid));
    if ((wf_sys(fcntl, fd, F_GETFL) & O_ACCMODE) == O_RDONLY) return -EBADF;
    if (!wf_user_copy(name, buffer.iov_base, length)) return -EFAULT;
    if (!thread) return -ESRCH;
    wf_thread_rename(caller, thread, name, length);
    return (long)buffer.iov_len;
}

/* Of a vector, only the first piece that has room is used. */
static bool first_buffer(const struct wf_call *call, long form, struct iovec *buffer) {
    *buffer = (struct iovec){(void *)call->arg[1], (size_t)call->arg[2]};
    if (form == SYS_read || form == SYS_write) return true;
    for (long i = 0; (form == SYS_readv || form == SYS_writev) && i < call->arg[2]; i++)
        if (wf_user_copy(buffer, (struct iovec *)call->arg[1] + i, sizeof *buffer) &&
            buffer->iov_len)
            return true;
    return false;
}

long wf_procfs_transfer(struct wf_thread *thread, struct wf_call *call, long form,
                        struct wf_descriptor *descriptor) {
    int fd = (int)call->arg[0];
    struct iovec buffer;
    if (descriptor->kind < WF_FD_THREAD_NAME || !first_buffer(call, form, &buffer))
        return wf_forward(thread, call);
    if (form == SYS_write || form == SYS_writev)
        return descriptor->kind == WF_FD_THREAD_NAME
                   ? write_name(thread, fd, descriptor->tid, buffer)
                   : wf_forward(thread, call);
    long offset = wf_sys(lseek, fd, 0, SEEK_CUR), length = read_at(fd, descriptor, buffer, offset);
    if (length > 0) wf_sys(lseek, fd, offset + length, SEEK_SET);
    return length;
}

/* The position is 0 and 1 for the dots, and then 2 more than an index in the G table. */
static long list_threads(int fd, char *buffer, size_t size) {
    long position = wf_sys(lseek, fd, 0, SEEK_CUR);
    size_t used = 0;
    for (struct dirent64 entry = {.d_type = DT_DIR}; position >= 0 && position <= INT32_MAX;
         position = entry.d_off) {
        uint32_t index = (uint32_t)position - 2;
        struct wf_g *g = position < 2 ? NULL : wf_g_next(&index);
        if (position >= 2 && !g) break;
        int tid = g ? wf_load(&g->tid) : 1;
        size_t length = g ? wf_format(entry.d_name, 16, "%d", tid)
                          : wf_format(entry.d_name, 16, position ? ".." : ".");
        entry.d_ino = (ino64_t)tid;
        entry.d_off = g ? index + 2 : position + 1;
        entry.d_reclen = (unsigned short)wf_round_up(ENTRY_HEADER + length + 1, 8);
        if (!tid) continue;
        if (used + entry.d_reclen > size && !used) return -EINVAL;
        if (used + entry.d_reclen > size) break;
        if (!wf_user_copy(buffer + used, &entry, entry.d_reclen)) return -EFAULT;
        used += entry.d_reclen;
    }
    wf_sys(lseek, fd, position, SEEK_SET);
    return (long)used;
}

/* The kernel has just written the entries, so they can be read freely. */
static long without_hidden(const struct wf_thread *thread, char *entries, long size) {
    long kept = 0;
    for (long at = 0, length; at < size; at += length) {
        const struct dirent64 *entry = (struct dirent64 *)(entries + at);
        uint64_t fd;
        length = entry->d_reclen;
        if (wf_parse(entry->d_name, 10, &fd) && wf_is_hidden(thread, (int)fd)) continue;
        __builtin_memmove(entries + kept, entry, (size_t)length);
        kept += length;
    }
    return kept;
}

long wf_call_getdents64(struct wf_thread *thread, struct wf_call *call) {
    enum wf_kind kind = wf_known_kind(thread, (int)call->arg[0]);
    if (kind == WF_FD_LIST_OF_TASKS)
        return list_threads((int)call->arg[0], (char *)call->arg[1], (unsigned)call->arg[2]);
    for (;;) {
        long size = wf_forward(thread, call);
        if (size <= 0 || kind != WF_FD_LIST_OF_FDS ||
            (size = without_hidden(thread, (char *)call->arg[1], size)))
            return size;
    }
}
