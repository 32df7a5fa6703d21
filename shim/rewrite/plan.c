#include "shim/rewrite/plan.h"

#include <Zydis/Decoder.h>

enum kind {
    PLAIN,
    RIP_RELATIVE,
    BRANCH, /* conditional */
    JUMP,
    SYSCALL,
    FIXED,    /* goes on to the next instruction, but must run where it is: a call, for one */
    DEAD_END, /* never goes on */
    PADDING   /* int3 between functions */
};

#define OPCODE_JUMP 0xe9
#define OPCODE_INT3 0xcc
#define OPCODE_NOP 0x90
#define BRANCH_LENGTH 6
#define LOAD_R11_LENGTH 7
#define GATE_CALL_LENGTH 13
#define LONGEST_PATH 24
#define FUNCTION_ALIGNMENT 16

static enum kind kind_of(const ZydisDecodedInstruction *in) {
    switch (in->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL: return in->length == WF_SYSCALL_LENGTH ? SYSCALL : FIXED;
    case ZYDIS_MNEMONIC_INT3: return PADDING;
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT: return DEAD_END;
    case ZYDIS_MNEMONIC_JMP: return in->raw.imm[0].is_relative ? JUMP : DEAD_END;
    default: break;
    }
    if (in->meta.category == ZYDIS_CATEGORY_RET) return DEAD_END;
    if (in->meta.category == ZYDIS_CATEGORY_CALL || in->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return FIXED;
    if (in->raw.imm[0].is_relative) {
        bool two_bytes = in->opcode_map == ZYDIS_OPCODE_MAP_0F;
        return (in->opcode & 0xf0) == (two_bytes ? 0x80 : 0x70) ? BRANCH : FIXED;
    }
    if (!(in->attributes & ZYDIS_ATTRIB_IS_RELATIVE)) return PLAIN;
    return in->raw.disp.size == 32 && in->address_width == 64 ? RIP_RELATIVE : FIXED;
}

static uintptr_t start_of(const struct wf_plan *plan, const struct wf_instruction *in) {
    return plan->address + in->offset;
}

static uintptr_t end_of(const struct wf_plan *plan, const struct wf_instruction *in) {
    return start_of(plan, in) + in->length;
}

static int32_t read32(const uint8_t *at) {
    int32_t value;
    __builtin_memcpy(&value, at, sizeof value);
    return value;
}

/* Where a BRANCH or a JUMP leads. Its displacement is its last field. */
static uintptr_t destination(const struct wf_plan *plan, const struct wf_instruction *in) {
    const uint8_t *end = plan->code + in->offset + in->length;
    return end_of(plan, in) + (in->length < WF_JUMP_LENGTH ? (int8_t)end[-1] : read32(end - 4));
}

static bool decode_one(const uint8_t *code, size_t size, ZydisDecodedInstruction *in) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, in));
}

static bool falls_through(const struct wf_instruction *in) {
    return in->kind != JUMP && in->kind < DEAD_END;
}

static bool decode(struct wf_plan *plan, size_t size) {
    ZydisDecodedInstruction in;
    for (uint32_t offset = 0; offset < size; offset += in.length) {
        if (plan->count == WF_PLAN_INSTRUCTIONS ||
            !decode_one(plan->code + offset, size - offset, &in))
            return false;
        /* A debugger's breakpoint hides the length of the instruction beneath it. */
        if (in.mnemonic == ZYDIS_MNEMONIC_INT3 &&
            !(offset + 1 < size && plan->code[offset + 1] == OPCODE_INT3) &&
            (!plan->count || plan->instructions[plan->count - 1].kind < DEAD_END))
            return false;
        enum kind kind = kind_of(&in);
        bool branches = kind == BRANCH || kind == JUMP;
        if (branches && in.raw.imm[0].size != (in.length < WF_JUMP_LENGTH ? 8 : 32)) return false;
        plan->instructions[plan->count++] =
            (struct wf_instruction){.offset = offset,
                                    .target = -1,
                                    .length = in.length,
                                    .kind = kind,
                                    .field = kind == BRANCH ? in.opcode & 0xf : in.raw.disp.offset};
    }
    return true;
}

static void resolve_branches(struct wf_plan *plan, size_t size) {
    struct wf_instruction *all = plan->instructions;
    for (struct wf_instruction *in = all; in < all + plan->count; in++) {
        if (in->kind != BRANCH && in->kind != JUMP) continue;
        uintptr_t offset = destination(plan, in) - plan->address;
        if (offset >= size) continue;
        uint32_t low = 0, high = plan->count;
        while (high - low > 1) {
            uint32_t middle = (low + high) / 2;
            *(all[middle].offset <= offset ? &low : &high) = middle;
        }
        if (all[low].offset == offset)
            in->target = (int32_t)low;
        else
            all[low].entered_within = true;
        if (all[low].kind == PADDING) all[low].kind = DEAD_END; /* a trap that is meant */
    }
}

/* Its first two bytes must share a cache line, to be changed in one store. */
static bool can_change(const struct wf_plan *plan, const struct wf_instruction *in) {
    return !in->entered_within && start_of(plan, in) % WF_CACHE_LINE != WF_CACHE_LINE - 1;
}

static bool needs_lead_in(const struct wf_instruction *in) {
    return in->copied && !in->replaced;
}

/* Extends every path one instruction further back, or more where that comes for free. */
static bool extend_paths(struct wf_plan *plan) {
    bool extended = false;
    struct wf_instruction *all = plan->instructions;
    for (uint32_t i = 0; i < plan->count && plan->copies < WF_PLAN_COPIES; i++) {
        struct wf_instruction *in = &all[i];
        if (in->copied || in->kind > JUMP) continue;
        bool leads_on = falls_through(in) && i + 1 < plan->count && needs_lead_in(in + 1);
        if (!leads_on && !(in->target >= 0 && needs_lead_in(&all[in->target]))) continue;
        in->copied = extended = true;
        in->replaced = in->length >= WF_JUMP_LENGTH && can_change(plan, in);
        plan->copies++;
    }
    return extended;
}

/* Takes five bytes of padding that a short jump at `in` can reach. A byte that code could fall
 * into is left alone, and so is a last one that could be the start of the next function. */
static void find_detour(struct wf_plan *plan, struct wf_instruction *in) {
    struct wf_instruction *all = plan->instructions;
    for (uint32_t i = 1, run = 0; i < plan->count; i++) {
        run = all[i].kind == PADDING && (run || !falls_through(&all[i - 1])) ? run + 1 : 0;
        int64_t distance =
            (int64_t)all[i].offset - (WF_JUMP_LENGTH - 1) - in->offset - WF_SHORT_JUMP_LENGTH;
        if (run < WF_JUMP_LENGTH || distance != (int8_t)distance ||
            start_of(plan, &all[i]) % FUNCTION_ALIGNMENT == 0)
            continue;
        for (uint32_t used = 0; used < WF_JUMP_LENGTH; used++) all[i - used].kind = DEAD_END;
        in->detour = (int8_t)distance;
        return;
    }
}

static void plan_detour(struct wf_plan *plan, struct wf_instruction *syscall) {
    struct wf_instruction *in = syscall;
    for (; in > plan->instructions && in[-1].copied && in[-1].kind < JUMP; in--)
        if (in[-1].replaced) return;
    if (in == syscall) return;
    in = syscall - 1;
    if (in->length >= WF_SHORT_JUMP_LENGTH && can_change(plan, in)) find_detour(plan, in);
}

static bool needs_way_back(const struct wf_plan *plan, const struct wf_instruction *in) {
    return in->kind != SYSCALL && falls_through(in) &&
           (in + 1 == plan->instructions + plan->count || !in[1].copied);
}

static size_t copy_length(const struct wf_instruction *in) {
    return in->kind == SYSCALL  ? GATE_CALL_LENGTH
           : in->kind == BRANCH ? BRANCH_LENGTH
           : in->kind == JUMP   ? WF_JUMP_LENGTH
                                : in->length;
}

bool wf_plan_function(struct wf_plan *plan, const uint8_t *code, size_t size, uintptr_t address) {
    plan->code = code;
    plan->address = address;
    plan->count = plan->copies = 0;
    if (!decode(plan, size)) return false;
    resolve_branches(plan, size);
    struct wf_instruction *all = plan->instructions, *end = all + plan->count;
    for (struct wf_instruction *in = all; in < end && plan->copies < WF_PLAN_COPIES / 4; in++)
        plan->copies += in->copied = in->kind == SYSCALL;
    for (int length = 0; length < LONGEST_PATH && extend_paths(plan); length++) continue;
    for (struct wf_instruction *in = all; in < end; in++)
        if (in->copied && in->kind == SYSCALL) plan_detour(plan, in);

    bool any = false;
    plan->trampoline_size = sizeof(uintptr_t); /* the gate's address comes first */
    for (struct wf_instruction *in = all; in < end; in++) {
        if (!in->copied) continue;
        any |= in->replaced || in->detour;
        in->copy_at = (uint16_t)plan->trampoline_size;
        plan->trampoline_size += copy_length(in) + (needs_way_back(plan, in) ? WF_JUMP_LENGTH : 0);
    }
    return any;
}

bool wf_plan_covers(const struct wf_plan *plan, uintptr_t site) {
    for (uint32_t i = 0; i < plan->count; i++)
        if (plan->address + plan->instructions[i].offset == site)
            return plan->instructions[i].copied;
    return false;
}

/* Stores the distance from `end`, the end of the instruction, to `to`. */
static bool put_distance(uint8_t *field, uintptr_t end, uintptr_t to) {
    int32_t distance = (int32_t)(to - end);
    __builtin_memcpy(field, &distance, sizeof distance);
    return end + distance == to;
}

bool wf_encode_jump(uint8_t jump[WF_JUMP_LENGTH], uintptr_t from, uintptr_t to) {
    jump[0] = OPCODE_JUMP;
    return put_distance(jump + 1, from + WF_JUMP_LENGTH, to);
}

static bool emit_copy(const struct wf_plan *plan, const struct wf_instruction *in, uint8_t *out,
                      uintptr_t base) {
    static const uint8_t load_r11[] = {0x4c, 0x8d, 0x1d}, jump_through[] = {0xff, 0x25};
    uintptr_t here = base + in->copy_at, end = here + copy_length(in);
    if (in->kind == SYSCALL) {
        __builtin_memcpy(out, load_r11, sizeof load_r11);
        __builtin_memcpy(out + LOAD_R11_LENGTH, jump_through, sizeof jump_through);
        return put_distance(out + sizeof load_r11, here + LOAD_R11_LENGTH, end_of(plan, in)) &&
               put_distance(out + LOAD_R11_LENGTH + sizeof jump_through, end, base);
    }
    if (in->kind == BRANCH || in->kind == JUMP) {
        const struct wf_instruction *target =
            in->target >= 0 ? &plan->instructions[in->target] : NULL;
        uintptr_t to = target && target->copied ? base + target->copy_at : destination(plan, in);
        if (in->kind == JUMP) return wf_encode_jump(out, here, to);
        out[0] = 0x0f;
        out[1] = 0x80 | in->field;
        return put_distance(out + 2, end, to);
    }
    __builtin_memcpy(out, plan->code + in->offset, in->length);
    return in->kind == PLAIN ||
           put_distance(out + in->field, end, end_of(plan, in) + read32(out + in->field));
}

size_t wf_plan_emit(const struct wf_plan *plan, uint8_t *out, uintptr_t address, uintptr_t gate,
                    struct wf_origin *origins) {
    size_t count = 0;
    __builtin_memcpy(out, &gate, sizeof gate);
    for (const struct wf_instruction *in = plan->instructions;
         in < plan->instructions + plan->count; in++) {
        if (!in->copied) continue;
        uintptr_t here = address + in->copy_at, after = here + copy_length(in);
        uint8_t jump[WF_JUMP_LENGTH];
        if (!emit_copy(plan, in, out + in->copy_at, address) ||
            !wf_encode_jump(jump, start_of(plan, in), here))
            return 0;
        origins[count++] = (struct wf_origin){here, start_of(plan, in)};
        if (in->detour)
            origins[count++] = (struct wf_origin){wf_detour_address(plan, in), start_of(plan, in)};
        if (in->kind == SYSCALL)
            origins[count++] = (struct wf_origin){here + LOAD_R11_LENGTH, start_of(plan, in)};
        if (!needs_way_back(plan, in)) continue;
        if (!wf_encode_jump(out + (after - address), after, end_of(plan, in))) return 0;
        origins[count++] = (struct wf_origin){after, end_of(plan, in)};
    }
    return count;
}

void wf_plan_replacement(const struct wf_plan *plan, const struct wf_instruction *in,
                         uintptr_t trampoline, uint8_t *out) {
    __builtin_memset(out, OPCODE_NOP, in->length);
    if (in->detour)
        out[0] = WF_OPCODE_SHORT_JUMP, out[1] = (uint8_t)in->detour;
    else
        wf_encode_jump(out, start_of(plan, in), trampoline + in->copy_at);
}

void wf_plan_detour_jump(const struct wf_plan *plan, const struct wf_instruction *in,
                         uintptr_t trampoline, uint8_t out[WF_JUMP_LENGTH]) {
    wf_encode_jump(out, wf_detour_address(plan, in), trampoline + in->copy_at);
}

uintptr_t wf_find_boundary(const uint8_t *code, size_t size, size_t limit) {
    /* Bit n: an instruction may start n bytes on from `offset`. */
    uint32_t starts = (1U << WF_LONGEST_INSTRUCTION) - 1;
    for (size_t offset = 0; offset < limit && starts; offset++, starts >>= 1) {
        if (starts == 1) return (uintptr_t)code + offset;
        ZydisDecodedInstruction in;
        if (starts & 1 && decode_one(code + offset, size - offset, &in)) starts |= 1U << in.length;
    }
    return 0;
}

size_t wf_whole_instructions(const uint8_t *code, size_t size) {
    size_t offset = 0;
    for (ZydisDecodedInstruction in; decode_one(code + offset, size - offset, &in);)
        offset += in.length;
    return offset;
}
