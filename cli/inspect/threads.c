#include "cli/inspect/threads.h"

#include "cli/fail.h"
#include "cli/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const STATES[] = {"running", "runnable", "preempted", "parked", "syscall"};

static const char *const KINDS[] = {
#define WF_WAIT_KIND(name, text) text,
#include "runtime/trace/wait_kinds.def"
#undef WF_WAIT_KIND
};

static const char *const CALLS[WF_SYSCALL_LIMIT] = {
#include "cli/inspect/syscall_names.inc"
};

const char *binding_name(enum wf_binding binding) {
    static const char *const NAMES[] = {
        [WF_UNBOUND] = "none",
        [WF_BOUND_LOCK] = "shared lock",
        [WF_BOUND_TASK] = "kernel task",
        [WF_BOUND_SCHEDULE] = "scheduling",
        [WF_BOUND_NAMESPACE] = "namespace",
        [WF_BOUND_MEMORY_POLICY] = "memory policy",
        [WF_BOUND_CREDENTIALS] = "credentials",
        [WF_BOUND_SECCOMP] = "seccomp",
        [WF_BOUND_OTHER] = "other",
    };
    return NAMES[binding < WF_BOUND_OTHER ? binding : WF_BOUND_OTHER];
}

static const char *kind_name(enum wf_wait_kind kind) {
    return KINDS[kind < WF_WAIT_KINDS ? kind : WF_FOR_WORD];
}

static const char *call_name(const struct wf_g *g) {
    uint64_t nr = g->frame.regs.rax;
    return nr < WF_SYSCALL_LIMIT && CALLS[nr] ? CALLS[nr] : "system call";
}

static void describe_park(struct thread *thread, const struct wf_thread *copy) {
    const struct wf_g *g = &copy->g;
    thread->state = PARKED;
    thread->timed = g->park == WF_PARK_TIMED;
    if (!wf_waits_in_table(g, thread->address)) {
        thread->waits_for = g->frame.in_gate ? call_name(g) : kind_name(wf_kind_of_wait(g->wait));
    } else if (wf_kind_of_wait(g->wait) == WF_FOR_DESCRIPTOR) {
        thread->waits_for = call_name(g);
        thread->descriptor = (int)g->frame.regs.rdi;
    } else {
        struct wf_wait wait = wf_describe_wait(copy, target.view.frame_offset, target.read);
        thread->waits_for = kind_name(wait.kind);
        thread->object = wait.kind == WF_FOR_JOIN ? 0 : wait.object;
        thread->holder = wait.holder;
    }
}

static void describe_run(struct thread *thread, const struct wf_g *g) {
    struct wf_m m;
    if (!target.read(&m, (uintptr_t)g->m, offsetof(struct wf_m, events))) return;
    thread->task = m.tid;
    if (thread->state == PARKED) return;
    thread->state = m.state & WF_M_SYSCALL && g->frame.in_gate ? IN_SYSCALL : RUNNING;
    if (thread->state == IN_SYSCALL) thread->waits_for = call_name(g);
    thread->since = m.dedicated ? 0 : m.run_start;
}

static bool read_saved_regs(struct wf_regs *regs, const struct wf_g *g) {
    if (g->frame.in_gate || (!g->on_cpu && !g->context.sp)) return *regs = g->frame.regs, true;
    struct wf_switch_frame saved;
    if (g->on_cpu || !target.read(&saved, (uintptr_t)g->context.sp, sizeof saved)) return false;
    *regs = (struct wf_regs){.r15 = (uintptr_t)saved.r15,
                             .r14 = (uintptr_t)saved.r14,
                             .r13 = (uintptr_t)saved.r13,
                             .r12 = (uintptr_t)saved.r12,
                             .rbx = (uintptr_t)saved.rbx,
                             .rbp = (uintptr_t)saved.rbp,
                             .pc = (uintptr_t)saved.resume,
                             .sp = (uintptr_t)g->context.sp + sizeof saved};
    return true;
}

struct thread thread_describe(const struct wf_thread *copy, uintptr_t address) {
    const struct wf_g *g = &copy->g;
    struct thread thread = {.address = address,
                            .tid = g->tid,
                            .state = g->yielded && g->frame.in_gate ? PREEMPTED : RUNNABLE,
                            .descriptor = -1,
                            .since = g->yielded ? g->since : 0,
                            .cpu_ns = g->cpu_time,
                            .binding = g->binding};
    memcpy(thread.name, copy->name, WF_NAME_SIZE);
    if (g->parked_on) {
        describe_park(&thread, copy);
        thread.since = g->since;
    }
    if (g->on_cpu) describe_run(&thread, g);
    thread.has_regs = read_saved_regs(&thread.regs, g);
    return thread;
}

static void add_thread(const struct wf_thread *copy, uintptr_t address, void *data) {
    struct threads *threads = data;
    threads->all = make_room(threads->all, threads->count, sizeof *threads->all);
    threads->all[threads->count++] = thread_describe(copy, address);
}

static int by_tid(const void *a, const void *b) {
    return ((const struct thread *)a)->tid - ((const struct thread *)b)->tid;
}

void threads_sort(struct threads *threads) {
    if (threads->all) qsort(threads->all, threads->count, sizeof *threads->all, by_tid);
}

struct threads threads_read(void) {
    struct threads threads = {0};
    target_each_thread(add_thread, &threads);
    threads.stamp = target_stamp();
    threads_sort(&threads);
    return threads;
}

void threads_free(struct threads *threads) {
    for (size_t i = 0; i < threads->count; i++) free(threads->all[i].pcs);
    free(threads->all);
}

struct thread *threads_find(const struct threads *threads, int tid) {
    if (!threads->all) return NULL;
    struct thread key;
    key.tid = tid;
    return bsearch(&key, threads->all, threads->count, sizeof key, by_tid);
}

const char *thread_activity(const struct thread *thread) {
    return thread->waits_for ? thread->waits_for : STATES[thread->state];
}

void thread_print_identity(const struct thread *thread, FILE *out) {
    fprintf(out, "thread %d \"", thread->tid);
    text_print(thread->name, out);
    fputc('"', out);
}

char *thread_heading(const struct thread *thread) {
    char *status;
    size_t size;
    FILE *out = open_memstream(&status, &size);
    if (!out) abort();
    thread_print_identity(thread, out);
    fprintf(out, ": %s", thread_activity(thread));
    if (thread->object) fprintf(out, " %#" PRIxPTR, thread->object);
    if (thread->descriptor >= 0) fprintf(out, " on descriptor %d", thread->descriptor);
    if (thread->holder)
        fprintf(out, "%s thread %d", thread->object ? ", held by" : " of", thread->holder);
    if (thread->state == IN_SYSCALL) fputs(", in the kernel", out);
    if (thread->timed) fputs(", timed", out);
    if (thread->binding) fprintf(out, ", bound: %s", binding_name(thread->binding));
    fclose(out);
    return status;
}

json_t *thread_to_json(const struct thread *thread) {
    json_t *wait = NULL;
    if (thread->waits_for)
        wait = json_pack(
            "{ss so* so* so* sb}", "for", thread->waits_for, "object",
            thread->object ? json_sprintf("%#" PRIxPTR, thread->object) : NULL, "descriptor",
            thread->descriptor >= 0 ? json_integer(thread->descriptor) : NULL, "holder",
            thread->holder ? json_integer(thread->holder) : NULL, "timed", thread->timed);
    return json_pack("{si so ss so* ss* so*}", "tid", thread->tid, "name",
                     text_to_json(thread->name), "state", STATES[thread->state], "wait", wait,
                     "bound", thread->binding ? binding_name(thread->binding) : NULL, "task",
                     thread->task ? json_integer(thread->task) : NULL);
}
