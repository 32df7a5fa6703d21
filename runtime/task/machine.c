#include "runtime/task/machine.h"

#include "runtime/base/report.h"
#include "runtime/core/doorbell.h"
#include "runtime/mem/gate_stack.h"
#include "runtime/mem/pages.h"
#include "runtime/task/kick.h"
#include "runtime/task/masks.h"

#include <elf.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define STACK_SIZE (32 * 1024UL)
#define SIGNAL_STACK_SIZE (32 * 1024UL)
#define RETIRE_AFTER_NS (400 * WF_MS)

#pragma GCC visibility push(hidden)
extern const Elf64_Ehdr __ehdr_start;
#pragma GCC visibility pop

struct mapping {
    char guard[WF_PAGE];
    char stack[STACK_SIZE];
    char signal_stack[SIGNAL_STACK_SIZE];
    struct wf_m m;
    void (*body)(struct wf_m *);
};

static WF_STATE struct {
    uint32_t under_way; /* atomic */
    bool frozen;        /* atomic */
} spawns;

static struct mapping *mapping_of(struct wf_m *m) {
    return wf_container(m, struct mapping, m);
}

struct wf_m *wf_m_interrupted(const ucontext_t *context) {
    const stack_t *stack = &context->uc_stack;
    if (stack->ss_size != SIGNAL_STACK_SIZE) return NULL;
    struct wf_m *m = &wf_container(stack->ss_sp, struct mapping, signal_stack)->m;
    return *(struct wf_m **)stack->ss_sp == m ? m : NULL;
}

static struct wf_m *reuse_ended(void) {
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    struct wf_link *oldest = wf_sched.ended_ms.head;
    struct wf_m *m = oldest ? wf_container(oldest, struct wf_m, link) : NULL;
    if (m && wf_load_acquire(&m->tid)) m = NULL; /* its task is still on its way out */
    if (m) wf_list_pop(&wf_sched.ended_ms);
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    return m;
}

static struct wf_m *map_new(void) {
    struct mapping *mapping = wf_pages_map(sizeof *mapping);
    if (!mapping) return NULL;
    if (!wf_gate_stacks_reserve(1)) {
        wf_pages_unmap(mapping, sizeof *mapping);
        return NULL;
    }
    wf_sys(mprotect, mapping, WF_PAGE, PROT_NONE);
    struct wf_m *m = &mapping->m;
    m->tcb.self = &m->tcb;
    m->tcb.stack_guard = ((struct wf_tcb *)wf_tls_base())->stack_guard;
    m->next = wf_load(&wf_sched.all_ms);
    while (!wf_cas(&wf_sched.all_ms, &m->next, m)) continue;
    m->shard = m->next ? m->next->shard + 1 : 0;
    m->random = wf_sched.config.seed + m->shard;
    return m;
}

struct wf_m *wf_m_new(void) {
    struct wf_m *m = reuse_ended();
    if (!m && !(m = map_new())) return NULL;
    m->context.tls = (uintptr_t)&m->tcb;
    m->timer_p = wf_sched.ps;
    m->cpu_charged = m->sleeps = 0;
    m->note.state = 0;
    m->open_to_all = m->open_to_own = 0;
    m->own = (struct wf_task_state){0};
    m->dedicated = m->lowly = m->was_bound = m->retire = m->stacks_released = false;
    wf_store(&m->state, m->state & ~WF_M_KICKED);
    return m;
}

/* From the start of the object that holds this code to the end of its text. */
static size_t own_text_size(void) {
    const Elf64_Phdr *segments = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (const Elf64_Phdr *s = segments; s < segments + __ehdr_start.e_phnum; s++) {
        if (s->p_type == PT_LOAD && s->p_vaddr < start) start = s->p_vaddr;
        if (s->p_type == PT_LOAD && s->p_flags & PF_X) end = s->p_vaddr + s->p_memsz;
    }
    return end - start;
}

struct wf_text wf_own_text(void) {
    return (struct wf_text){(uintptr_t)&__ehdr_start, own_text_size()};
}

static long turn_on_dispatch(void) {
    struct wf_text text = wf_own_text();
    return wf_sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, text.start, text.size,
                  NULL);
}

static long take_signal_stack(struct wf_m *m) {
    struct mapping *mapping = mapping_of(m);
    *(struct wf_m **)mapping->signal_stack = m;
    stack_t stack = {.ss_sp = mapping->signal_stack, .ss_size = SIGNAL_STACK_SIZE};
    return wf_sys(sigaltstack, &stack, NULL);
}

long wf_m_take_task(struct wf_m *m, void (*body)(void *)) {
    long error = turn_on_dispatch();
    if (error) return error;
    error = take_signal_stack(m);
    if (error) wf_sys(prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
    wf_context_start_at(&m->context, mapping_of(m)->stack + STACK_SIZE, body, m);
    return error;
}

static void start(void *argument) {
    struct wf_m *m = argument;
    struct mapping *mapping = mapping_of(m);
    bool runs_gs = mapping->body == wf_sched.m_body;
    long error = take_signal_stack(m);
    if (!error) wf_set_task_mask(runs_gs ? ~WF_RESERVED_SIGNALS : WF_SYSMON_MASK);
    if (!error && runs_gs) error = turn_on_dispatch();
    if (error) wf_fatal("a new M cannot turn on system call dispatch");
    mapping->body(m);
    wf_m_exit(m);
}

static void list_as_ended(struct wf_m *m) {
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    wf_list_push(&wf_sched.ended_ms, &m->link);
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
}

bool wf_m_may_spawn(const struct wf_m *self) {
    return self && !wf_load(&self->bound_g);
}

struct wf_m *wf_m_spawn(struct wf_m *self, void (*body)(struct wf_m *)) {
    wf_add(&spawns.under_way, 1);
    struct wf_m *m = wf_load(&spawns.frozen) ? NULL : wf_m_new();
    if (m) {
        struct mapping *mapping = mapping_of(m);
        mapping->body = body;
        char *top = mapping->stack + STACK_SIZE;
        struct wf_call call = {
            SYS_clone, {WF_M_CLONE_FLAGS, (long)top, (long)&m->tid, (long)&m->tid, (long)&m->tcb}};
        uint64_t mask = wf_set_task_mask(~0UL); /* until it has a signal stack */
        long tid = wf_syscall_clone(&call, top, start, m);
        wf_set_task_mask(mask);
        self->count.ms += tid > 0;
        if (tid < 0) list_as_ended(m);
        if (tid < 0) m = NULL;
    }
    wf_add(&spawns.under_way, -1);
    return m;
}

static long spawn_from(void *self) {
    return (long)wf_m_spawn(self, wf_sched.m_body);
}

struct wf_m *wf_m_take_clean(struct wf_m *self) {
    struct wf_m *m = wf_m_take_idle();
    if (!m && wf_m_may_spawn(self)) m = wf_m_spawn(self, wf_sched.m_body);
    return m ? m : (struct wf_m *)wf_m_call(self, wf_sched.sysmon, spawn_from, wf_sched.sysmon);
}

void wf_ms_freeze(bool frozen) {
    wf_store_fenced(&spawns.frozen, frozen);
    for (unsigned round = 0; frozen && wf_load(&spawns.under_way);) wf_backoff(&round);
}

void wf_m_exit(struct wf_m *m) {
    wf_set_task_mask(~0UL);
    list_as_ended(m);
    for (;;) wf_sys(exit, 0);
}

static struct wf_m *pop_idle_locked(struct wf_list *list) {
    struct wf_link *link = wf_list_pop(list);
    return link ? wf_container(link, struct wf_m, link) : NULL;
}

struct wf_m *wf_m_take_idle(void) {
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    struct wf_m *m = pop_idle_locked(&wf_sched.idle_ms);
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    return m;
}

void wf_m_rest(struct wf_m *m) {
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    m->idle_since = wf_stamp();
    wf_list_push_front(&wf_sched.idle_ms, &m->link);
    bool surplus = wf_surplus_ms();
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    if (surplus) wf_sysmon_by(wf_now() + RETIRE_AFTER_NS);
    wf_note_sleep(&m->note, WF_NEVER);
    if (m->retire) wf_m_exit(m);
    m->sleeps++;
}

static bool release_ended_stacks_locked(void) {
    bool pending = false;
    for (struct wf_link *link = wf_sched.ended_ms.head; link; link = link->next) {
        struct wf_m *m = wf_container(link, struct wf_m, link);
        if (m->stacks_released) continue;
        m->stacks_released = !wf_load_acquire(&m->tid);
        if (m->stacks_released)
            wf_pages_release(mapping_of(m)->stack, STACK_SIZE + SIGNAL_STACK_SIZE);
        pending |= !m->stacks_released;
    }
    return pending;
}

bool wf_ms_retire(int64_t now) {
    struct wf_list kept = {0}, retired = {0};
    wf_lock(&wf_sched.lock, WF_RANK_SCHED);
    for (struct wf_m *m; (m = pop_idle_locked(&wf_sched.idle_ms));) { /* the latest first */
        bool keep = kept.length < wf_sched.procs || now - m->idle_since < RETIRE_AFTER_NS;
        wf_list_push(keep ? &kept : &retired, &m->link);
    }
    wf_list_append(&wf_sched.idle_ms, &kept);
    bool again = release_ended_stacks_locked() || retired.head || wf_surplus_ms();
    wf_unlock(&wf_sched.lock, WF_RANK_SCHED);
    for (struct wf_m *m; (m = pop_idle_locked(&retired));) wf_m_retire(m);
    return again;
}
