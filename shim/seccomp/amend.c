/* Amending a filter, so that it judges the program as before and weft cannot die of it.
 *
 * Each step that refuses a call now leads to an appeal. That upholds the refusal unless the call
 * comes from one of weft's own instructions, which never pass on a call of the program's. It then
 * allows what the scheduler cannot do without, and gives ENOSYS for anything else. No call that it
 * allows opens, reads or writes a file, makes code executable, or names another process.
 *
 * Binding every thread instead would not spare the filter: a bound thread still sleeps on futexes,
 * returns from traps and needs its signals routed. Nor can weft leave altogether, since the
 * threads' ids are in the program's hands by then. */
#include "runtime/mem/pages.h"
#include "runtime/task/machine.h"
#include "shim/seccomp/filter.h"

#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/prctl.h>

#define ARGUMENT(n) (offsetof(struct seccomp_data, args) + 8UL * (n))
#define UPPER(offset) ((offset) + 4)
#define CALLER offsetof(struct seccomp_data, instruction_pointer)

/* The word at `offset`, under `mask`, equals `value`. No mask means no condition. */
struct condition {
    uint32_t offset, mask, value;
};
#define IS(n, value)                                                                               \
    { ARGUMENT(n), ~0U, value }
#define HAS(n, bits, value)                                                                        \
    { ARGUMENT(n), bits, value }

struct need {
    uint32_t nr;
    struct condition conditions[2];
};

struct program {
    struct sock_filter *steps;
    unsigned length; /* may pass BPF_MAXINSNS, and the rest is then dropped */
};

static void emit(struct program *program, uint16_t code, uint32_t k, uint8_t if_true,
                 uint8_t if_false) {
    if (program->length < BPF_MAXINSNS)
        program->steps[program->length] = (struct sock_filter){code, if_true, if_false, k};
    program->length++;
}

static void emit_plain(struct program *program, uint16_t code, uint32_t k) {
    emit(program, code, k, 0, 0);
}

static void emit_load(struct program *program, uint32_t offset) {
    emit_plain(program, BPF_LD | BPF_W | BPF_ABS, offset);
}

/* The refusal is kept in X. */
static void uphold_if(struct program *program, uint16_t test, uint32_t k, bool outcome) {
    emit(program, BPF_JMP | test | BPF_K, k, outcome ? 0 : 2, outcome ? 2 : 0);
    emit_plain(program, BPF_MISC | BPF_TXA, 0);
    emit_plain(program, BPF_RET | BPF_A, 0);
}

static void allow_if(struct program *program, const struct need *need) {
    enum { STEPS_PER_CONDITION = 3 };
    uint8_t count = !!need->conditions[0].mask + !!need->conditions[1].mask;
    emit_load(program, offsetof(struct seccomp_data, nr));
    emit(program, BPF_JMP | BPF_JEQ | BPF_K, need->nr, 0, STEPS_PER_CONDITION * count + 1);
    for (const struct condition *condition = need->conditions; count--; condition++) {
        emit_load(program, condition->offset);
        emit_plain(program, BPF_ALU | BPF_AND | BPF_K, condition->mask);
        emit(program, BPF_JMP | BPF_JEQ | BPF_K, condition->value, 0,
             STEPS_PER_CONDITION * count + 1);
    }
    emit_plain(program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
}

static void allow_needs(struct program *program) {
    static const uint16_t unconditional[] = {
        SYS_rt_sigreturn,    SYS_rt_sigprocmask,  SYS_rt_sigaction, SYS_rt_sigpending,
        SYS_rt_sigtimedwait, SYS_sigaltstack,     SYS_sched_yield,  SYS_clock_gettime,
        SYS_gettid,          SYS_getpid,          SYS_getuid,       SYS_getrusage,
        SYS_membarrier,      SYS_set_robust_list, SYS_exit,         SYS_exit_group,
        SYS_munmap,          SYS_mremap,          SYS_epoll_wait,   SYS_poll,
        SYS_timerfd_settime};
    uint32_t pid = (uint32_t)wf_pid();
    const struct need conditional[] = {
        {SYS_futex, {HAS(1, ~FUTEX_PRIVATE_FLAG, FUTEX_WAIT)}},
        {SYS_futex, {IS(1, FUTEX_WAKE_PRIVATE)}},
        {SYS_futex, {HAS(1, ~FUTEX_CLOCK_REALTIME, FUTEX_WAIT_BITSET_PRIVATE)}},
        {SYS_mmap, {HAS(2, PROT_EXEC, 0), HAS(3, MAP_ANONYMOUS, MAP_ANONYMOUS)}},
        {SYS_mprotect, {HAS(2, PROT_EXEC, 0)}},
        {SYS_madvise, {IS(2, MADV_DONTNEED)}},
        {SYS_madvise, {IS(2, MADV_NOHUGEPAGE)}},
        {SYS_madvise, {IS(2, MADV_GUARD_INSTALL)}},
        {SYS_madvise, {IS(2, MADV_GUARD_REMOVE)}},
        {SYS_clone, {IS(0, WF_M_CLONE_FLAGS)}},
        {SYS_prctl, {IS(0, PR_SET_SYSCALL_USER_DISPATCH)}},
        {SYS_prlimit64, {IS(2, 0), {UPPER(ARGUMENT(2)), ~0U, 0}}},
        {SYS_rseq, {IS(2, WF_RSEQ_UNREGISTER)}},
        {SYS_kill, {IS(0, pid)}},
        {SYS_tgkill, {IS(0, pid)}},
        {SYS_rt_tgsigqueueinfo, {IS(0, pid)}},
    };
    for (size_t i = 0; i < wf_count(conditional); i++) allow_if(program, &conditional[i]);
    for (size_t i = 0; i < wf_count(unconditional); i++)
        allow_if(program, &(struct need){.nr = unconditional[i]});
}

/* The text may straddle a multiple of 2^32. Its lower words are distinct even so, and tell which
 * upper word an address must have. */
static void uphold_outside(struct program *program, struct wf_text text) {
    uint32_t lower = (uint32_t)text.start, upper = (uint32_t)(text.start >> 32);
    emit_load(program, CALLER);
    uphold_if(program, BPF_JEQ, (uint32_t)(uintptr_t)wf_syscall_window_end, true);
    uphold_if(program, BPF_JEQ, (uint32_t)(uintptr_t)wf_program_clone_site, true);
    emit_plain(program, BPF_ALU | BPF_SUB | BPF_K, lower);
    uphold_if(program, BPF_JGE, (uint32_t)text.size, true);
    emit_load(program, CALLER);
    emit(program, BPF_JMP | BPF_JGE | BPF_K, lower, 3, 0);
    emit_load(program, UPPER(CALLER));
    emit_plain(program, BPF_ALU | BPF_SUB | BPF_K, 1);
    emit_plain(program, BPF_JMP | BPF_JA, 1);
    emit_load(program, UPPER(CALLER));
    uphold_if(program, BPF_JEQ, upper, false);
}

/* Starts with the filter's action in A. */
static void emit_appeal(struct program *program) {
    emit_plain(program, BPF_MISC | BPF_TAX, 0);
    emit_plain(program, BPF_ALU | BPF_AND | BPF_K, SECCOMP_RET_ACTION_FULL);
    uphold_if(program, BPF_JEQ, SECCOMP_RET_ALLOW, true);
    uphold_if(program, BPF_JEQ, SECCOMP_RET_LOG, true);
    emit_load(program, offsetof(struct seccomp_data, arch));
    uphold_if(program, BPF_JEQ, AUDIT_ARCH_X86_64, false);
    uphold_outside(program, wf_own_text());
    allow_needs(program);
    emit_plain(program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
}

static struct sock_filter jump(unsigned from, unsigned to) {
    return (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, to - from - 1);
}

/* After the filter come two steps for each of its refusals, which load it and go to the appeal. A
 * step that allows is left alone, so the kernel still caches what is always allowed. */
unsigned wf_filter_amend(const struct wf_filter *filter, struct sock_filter amended[BPF_MAXINSNS]) {
    struct program program = {amended, filter->length};
    __builtin_memcpy(amended, filter->steps, filter->length * sizeof *amended);
    bool refuses = false;
    for (unsigned i = 0; i < filter->length; i++) {
        struct sock_filter step = amended[i];
        refuses |= step.code == (BPF_RET | BPF_A);
        if (step.code != (BPF_RET | BPF_K) || step.k == SECCOMP_RET_ALLOW) continue;
        refuses = true;
        unsigned stub = filter->length;
        while (stub < program.length && amended[stub].k != step.k) stub += 2;
        if (stub + 2 > BPF_MAXINSNS) return 0;
        if (stub == program.length) {
            emit_plain(&program, BPF_LD | BPF_IMM, step.k);
            emit_plain(&program, BPF_RET | BPF_A, 0);
        }
        amended[i] = jump(i, stub);
    }
    for (unsigned i = 0; i < program.length; i++)
        if (amended[i].code == (BPF_RET | BPF_A)) amended[i] = jump(i, program.length);
    if (refuses) emit_appeal(&program);
    return program.length <= BPF_MAXINSNS ? program.length : 0;
}
