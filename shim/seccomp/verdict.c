/* Running a seccomp filter: the part of classic BPF that the kernel allows in one. */
#include "shim/seccomp/filter.h"

static uint32_t compute(unsigned operation, uint32_t a, uint32_t operand) {
    switch (operation) {
    case BPF_ADD: return a + operand;
    case BPF_SUB: return a - operand;
    case BPF_MUL: return a * operand;
    case BPF_DIV: return a / operand;
    case BPF_AND: return a & operand;
    case BPF_OR: return a | operand;
    case BPF_XOR: return a ^ operand;
    case BPF_LSH: return a << operand % 32;
    case BPF_RSH: return a >> operand % 32;
    default: return -a;
    }
}

static uint32_t distance(const struct sock_filter *step, uint32_t a, uint32_t operand) {
    switch (BPF_OP(step->code)) {
    case BPF_JA: return step->k;
    case BPF_JEQ: return a == operand ? step->jt : step->jf;
    case BPF_JGT: return a > operand ? step->jt : step->jf;
    case BPF_JGE: return a >= operand ? step->jt : step->jf;
    default: return a & operand ? step->jt : step->jf;
    }
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *call,
                     const uint32_t *memory) {
    switch (BPF_MODE(step->code)) {
    case BPF_ABS: return ((const uint32_t *)call)[step->k / sizeof(uint32_t)];
    case BPF_MEM: return memory[step->k];
    case BPF_LEN: return sizeof *call;
    default: return step->k;
    }
}

uint32_t wf_filter_run(const struct wf_filter *filter, const struct seccomp_data *call) {
    uint32_t a = 0, x = 0, memory[BPF_MEMWORDS] = {0};
    for (const struct sock_filter *step = filter->steps;; step++) {
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD: a = load(step, call, memory); break;
        case BPF_LDX: x = load(step, call, memory); break;
        case BPF_ST: memory[step->k] = a; break;
        case BPF_STX: memory[step->k] = x; break;
        case BPF_JMP: step += distance(step, a, operand); break;
        case BPF_RET: return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        case BPF_ALU:
            if (BPF_OP(step->code) == BPF_DIV && !operand) return 0;
            a = compute(BPF_OP(step->code), a, operand);
            break;
        default: BPF_MISCOP(step->code) == BPF_TAX ? (x = a) : (a = x);
        }
    }
}
