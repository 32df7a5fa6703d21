#include "shim/rewrite/prologue.h"

#include "shim/rewrite/plan.h"

#include <Zydis/Decoder.h>

#define OPCODE_NOP 0x90
#define ENDBR64 0xfa1e0ff3
/* Only a loop leads back to a function's first bytes, and only a short function begins with one. */
#define LOOP_REACH 96

static bool decode(uintptr_t at, ZydisDecodedInstruction *in) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder, NULL, (void *)at, WF_LONGEST_INSTRUCTION, in));
}

static uintptr_t target_of(uintptr_t at, const ZydisDecodedInstruction *in) {
    return at + in->length + in->raw.imm[0].value.s;
}

struct output {
    uint8_t *bytes;
    uintptr_t address;
    size_t size;
};

static void emit(struct output *out, const void *bytes, size_t size) {
    __builtin_memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

/* Sets the displacement that lies `back` bytes before the end of the latest instruction. */
static bool aim(struct output *out, size_t back, uintptr_t target) {
    intptr_t distance = (intptr_t)(target - (out->address + out->size));
    __builtin_memcpy(out->bytes + out->size - back, &(int32_t){(int32_t)distance}, sizeof(int32_t));
    return distance == (int32_t)distance;
}

static bool emit_jump(struct output *out, uintptr_t target) {
    out->size += WF_JUMP_LENGTH;
    return wf_encode_jump(out->bytes + out->size - WF_JUMP_LENGTH,
                          out->address + out->size - WF_JUMP_LENGTH, target);
}

/* The callee returns to the function itself, where an unwinder can find its way. */
static bool emit_call(struct output *out, uintptr_t target, uintptr_t return_address) {
    static const uint8_t load_r11[] = {0x4c, 0x8d, 0x1d, 0, 0, 0, 0}, push_r11[] = {0x41, 0x53};
    emit(out, load_r11, sizeof load_r11);
    bool reaches = aim(out, sizeof(int32_t), return_address);
    emit(out, push_r11, sizeof push_r11);
    return reaches && emit_jump(out, target);
}

static bool move(struct output *out, uintptr_t at, const ZydisDecodedInstruction *in) {
    if (in->mnemonic == ZYDIS_MNEMONIC_INT3) return false;
    if (!in->raw.imm[0].is_relative) {
        emit(out, (void *)at, in->length);
        if (!(in->attributes & ZYDIS_ATTRIB_IS_RELATIVE))
            return in->mnemonic != ZYDIS_MNEMONIC_CALL;
        return aim(out, in->length - in->raw.disp.offset, at + in->length + in->raw.disp.value);
    }
    if (in->mnemonic == ZYDIS_MNEMONIC_JMP) return emit_jump(out, target_of(at, in));
    if (in->mnemonic == ZYDIS_MNEMONIC_CALL)
        return emit_call(out, target_of(at, in), at + in->length);
    if ((in->opcode & 0xf0) != (in->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70)) return false;
    const uint8_t long_branch[] = {0x0f, 0x80 | (in->opcode & 0xf), 0, 0, 0, 0};
    emit(out, long_branch, sizeof long_branch);
    return aim(out, sizeof(int32_t), target_of(at, in));
}

static bool is_entered_within(const struct wf_prologue *plan) {
    ZydisDecodedInstruction in;
    for (uintptr_t at = plan->at; at < plan->at + LOOP_REACH && decode(at, &in); at += in.length)
        if (in.raw.imm[0].is_relative && target_of(at, &in) - plan->at - 1 < plan->size - 1)
            return true;
    return false;
}

bool wf_prologue_plan(struct wf_prologue *plan, uintptr_t function, uintptr_t replacement,
                      uintptr_t room) {
    plan->at = function + (*(const uint32_t *)function == ENDBR64 ? sizeof(uint32_t) : 0);
    struct output out = {plan->moved, room, 0};
    ZydisDecodedInstruction in;
    for (plan->size = 0; plan->size < WF_JUMP_LENGTH; plan->size += in.length)
        if (!decode(plan->at + plan->size, &in) || !move(&out, plan->at + plan->size, &in))
            return false;
    __builtin_memset(plan->jump, OPCODE_NOP, plan->size); /* so that it can be decoded again */
    return !is_entered_within(plan) && emit_jump(&out, plan->at + plan->size) &&
           wf_encode_jump(plan->jump, plan->at, replacement);
}
