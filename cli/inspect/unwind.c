/* Nothing is asked of the program, and nothing is left in it to undo.
 *
 * A G that is off its M, or in the gate, has its registers in memory. It is unwound from there, and
 * again if it has moved meanwhile. Only an M that is running program code is stopped, with ptrace,
 * and the kernel lets that go on if this command dies. */
#include "cli/inspect/unwind.h"

#include "cli/fail.h"
#include "cli/inspect/symbols.h"

#include <dwarf.h>
#include <libunwind.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

enum {
    MAX_DEPTH = 256,
    ATTEMPTS = 20,
    CACHED_PAGES = 64,
    CACHED_FRAME_RULES = 4096,
    ERESTARTNOHAND = 514, /* the kernel's own code for "restart unless a handler runs" */
};

/* libunwind exports this for remote unwinders, but leaves it out of its headers. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                                       unw_proc_info_t *info, int need_rules, void *argument);

static struct page {
    uintptr_t address;
    uint64_t generation;
    char bytes[WF_PAGE];
} pages[CACHED_PAGES];
static uint64_t generation; /* of the pages that are still good */

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument) {
    (void)space, (void)argument;
    size_t offset = address % WF_PAGE;
    if (write) return -UNW_EINVAL;
    if (offset > WF_PAGE - sizeof *value)
        return target.read(value, address, sizeof *value) ? 0 : -UNW_EINVAL;
    struct page *page = &pages[address / WF_PAGE % CACHED_PAGES];
    if (page->address != address - offset || page->generation != generation) {
        page->address = address - offset;
        page->generation = target.read(page->bytes, page->address, WF_PAGE) ? generation : 0;
        if (!page->generation) return -UNW_EINVAL;
    }
    memcpy(value, page->bytes + offset, sizeof *value);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument) {
    (void)space;
    const struct wf_regs *r = argument;
    const uint64_t by_dwarf_number[] = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                        r->rbp, r->sp,  r->r8,  r->r9,  r->r10, r->r11,
                                        r->r12, r->r13, r->r14, r->r15, r->pc};
    if (write || (size_t)number >= wf_count(by_dwarf_number)) return -UNW_EBADREG;
    *value = by_dwarf_number[number];
    return 0;
}

/* libunwind's own ptrace version loses its way in text that rewriting has split into mappings. */
static int find_function(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                         int need_rules, void *argument) {
    struct {
        uint8_t version, frames_encoding, count_encoding, table_encoding;
        uint32_t frames, count;
    } header;
    struct object object = symbols_object(pc);
    if (!object.frame_index || !target.read(&header, object.frame_index, sizeof header) ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {.start_ip = object.start,
                            .end_ip = object.end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {.segbase = object.frame_index,
                                      .table_data = object.frame_index + sizeof header,
                                      .table_len = header.count /* a word each */}};
    return UNW_OBJ(dwarf_search_unwind_table)(space, pc, &table, info, need_rules, argument);
}

static void release_function(unw_addr_space_t space, unw_proc_info_t *info, void *argument) {
    (void)space, (void)info, (void)argument; /* libunwind owns what its search returned */
}

static int find_generated_code(unw_addr_space_t space, unw_word_t *list, void *argument) {
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static void walk_stack(struct thread *thread) {
    static unw_addr_space_t space;
    if (!space) {
        unw_accessors_t accessors = {.find_proc_info = find_function,
                                     .put_unwind_info = release_function,
                                     .get_dyn_info_list_addr = find_generated_code,
                                     .access_mem = access_memory,
                                     .access_reg = access_register};
        if (!(space = unw_create_addr_space(&accessors, 0))) abort();
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
        unw_set_cache_size(space, CACHED_FRAME_RULES, 0);
    }
    generation++;
    uintptr_t pcs[MAX_DEPTH];
    size_t depth = 0;
    unw_cursor_t cursor;
    bool more = unw_init_remote(&cursor, space, &thread->regs) == 0;
    for (unw_word_t pc; more && depth<MAX_DEPTH; more = unw_step(&cursor)> 0) {
        if (unw_get_reg(&cursor, UNW_REG_IP, &pc) < 0 || !pc) break;
        bool exact = depth == 0 || unw_is_signal_frame(&cursor) > 0;
        pcs[depth++] = pc - !exact;
    }
    thread->pcs = memcpy(allocate(depth + 1, sizeof *pcs), pcs, depth * sizeof *pcs);
    thread->depth = depth;
}

/* False if the thread has ended. */
static bool refresh(struct thread *thread, struct wf_thread *copy) {
    free(thread->pcs);
    target_get(copy, (void *)thread->address, sizeof *copy);
    bool alive = copy->g.tid == thread->tid;
    if (alive) *thread = thread_describe(copy, thread->address);
    thread->pcs = NULL;
    thread->depth = 0;
    return alive;
}

static bool has_held_still(const struct thread *thread, const struct wf_g *before) {
    struct wf_g now;
    target_get(&now, (void *)thread->address, sizeof now);
    return now.tid == before->tid && now.since == before->since && now.on_cpu == before->on_cpu &&
           now.frame.in_gate == before->frame.in_gate &&
           memcmp(&now.frame.regs, &before->frame.regs, sizeof now.frame.regs) == 0;
}

/* Returns the signal that the task was about to take, 0 for none, or -1 if it did not stop. With
 * WNOWAIT the kernel keeps that signal, and delivers it even if this command is killed. */
static int stop_task(int task, struct user_regs_struct *regs) {
    siginfo_t stop;
    if (ptrace(PTRACE_SEIZE, task, 0, 0) < 0 || ptrace(PTRACE_INTERRUPT, task, 0, 0) < 0 ||
        waitid(P_PID, (id_t)task, &stop, WSTOPPED | WNOWAIT | __WALL) < 0 ||
        ptrace(PTRACE_GETREGS, task, 0, regs) < 0)
        return -1;
    /* It had just entered a call, such as epoll_wait, that a stop would make fail. */
    if ((long)regs->orig_rax >= 0 && (long)regs->rax == -EINTR && stop.si_status >> 8)
        ptrace(PTRACE_POKEUSER, task, offsetof(struct user, regs.rax), (long)-ERESTARTNOHAND);
    return stop.si_status >> 8 ? 0 : stop.si_status;
}

static bool is_on_task(const struct thread *thread, const struct wf_g *g, int task,
                       const struct user_regs_struct *regs) {
    uintptr_t frame = 0;
    bool in_transit = regs->rsp - ((uintptr_t)g->frame.stack - WF_GATE_STACK_ORIGIN) <
                      WF_GATE_STACK_SIZE; /* on its way into the gate or out */
    return thread->task == task && !in_transit &&
           target.read(&frame, regs->fs_base + target.view.frame_offset, sizeof frame) &&
           frame == thread->address;
}

static void unwind_running(struct thread *thread) {
    sigset_t suspend, mask;
    sigemptyset(&suspend);
    sigaddset(&suspend, SIGTSTP); /* or Ctrl-Z would hold the M too */
    sigprocmask(SIG_BLOCK, &suspend, &mask);
    struct user_regs_struct r;
    struct wf_thread copy;
    int task = thread->task, signal = stop_task(task, &r);
    if (signal >= 0 && refresh(thread, &copy) && thread->task == task) {
        if (!thread->has_regs && is_on_task(thread, &copy.g, task, &r)) {
            thread->regs = (struct wf_regs){r.r8,  r.r9,  r.r10, r.r11,    r.r12, r.r13, r.r14,
                                            r.r15, r.rdi, r.rsi, r.rbp,    r.rbx, r.rdx, r.rax,
                                            r.rcx, r.rsp, r.rip, r.eflags, r.cs,  r.ss};
            thread->has_regs = true;
        }
        if (thread->has_regs) walk_stack(thread);
    }
    if (signal >= 0) ptrace(PTRACE_DETACH, task, 0, (long)signal);
    sigprocmask(SIG_SETMASK, &mask, NULL);
}

void unwind_thread(struct thread *thread) {
    struct wf_thread copy;
    for (int attempt = 0; attempt < ATTEMPTS && refresh(thread, &copy); attempt++) {
        if (thread->has_regs) {
            walk_stack(thread);
            if (has_held_still(thread, &copy.g)) return;
        } else if (thread->task) {
            unwind_running(thread);
            if (thread->depth) return;
        }
    }
    thread->depth = 0;
}
