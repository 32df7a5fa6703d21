/* Working out how to lead a function's system calls to the gate without a trap.
 *
 * A syscall instruction is two bytes, too short for a jump. So each path that leads to one is
 * followed backwards to an instruction of five bytes or more, and that instruction alone is
 * replaced by a jump to a copy of the path. Every instruction still starts where it did, so a
 * thread may be anywhere in the function meanwhile, and one that arrives by a path that was not
 * found simply traps. Where a path has no such instruction, as in Go's Syscall6, a short jump makes
 * a detour by way of a long one in the padding between functions.
 *
 * This file only computes; it neither reads the running process nor changes it. */
#ifndef WF_REWRITE_PLAN_H
#define WF_REWRITE_PLAN_H

#include "runtime/base/base.h"

#define WF_JUMP_LENGTH 5
#define WF_SHORT_JUMP_LENGTH 2
#define WF_OPCODE_SHORT_JUMP 0xeb
#define WF_LONGEST_INSTRUCTION 15
#define WF_PLAN_INSTRUCTIONS 32768
#define WF_PLAN_COPIES 512
#define WF_TRAMPOLINE_BYTES (WF_PLAN_COPIES * 24)

struct wf_instruction {
    uint32_t offset;
    int32_t target;   /* the index of a direct branch's target in this function, or -1 */
    uint16_t copy_at; /* its offset in the trampoline */
    int8_t detour;    /* if not 0, a short jump replaces it, and goes this far on to the long one */
    uint8_t length;
    uint8_t kind;
    uint8_t field;       /* where its rip-relative displacement starts, or a branch's condition */
    bool entered_within; /* something branches into the middle of it */
    bool copied, replaced;
};

struct wf_plan {
    const uint8_t *code;
    uintptr_t address;
    uint32_t count, copies;
    size_t trampoline_size;
    struct wf_instruction instructions[WF_PLAN_INSTRUCTIONS];
};

/* An instruction of the trampoline, and the address at which the original code has the same
 * state. */
struct wf_origin {
    uintptr_t copy, original;
};

/* Plans for the function whose bytes are `code` and that runs at `address`. False if there is
 * nothing to replace, or if the bytes are not all plain code. */
bool wf_plan_function(struct wf_plan *plan, const uint8_t *code, size_t size, uintptr_t address);

/* Whether the plan copies the instruction at `site`. */
bool wf_plan_covers(const struct wf_plan *plan, uintptr_t site);

/* Writes plan->trampoline_size bytes that are to run at `address` and reach the gate at `gate`,
 * and up to three origins for each copied instruction. Returns how many, or 0 if something is out
 * of reach. */
size_t wf_plan_emit(const struct wf_plan *plan, uint8_t *out, uintptr_t address, uintptr_t gate,
                    struct wf_origin *origins);

/* Writes the in->length bytes that take the place of a replaced instruction: its jump, and padding
 * that lets the function be decoded again. */
void wf_plan_replacement(const struct wf_plan *plan, const struct wf_instruction *in,
                         uintptr_t trampoline, uint8_t *out);

/* Writes the long jump of an instruction's detour. */
void wf_plan_detour_jump(const struct wf_plan *plan, const struct wf_instruction *in,
                         uintptr_t trampoline, uint8_t out[WF_JUMP_LENGTH]);

/* How many of these bytes are whole instructions. */
size_t wf_whole_instructions(const uint8_t *code, size_t size);

/* Where the long jump of an instruction's detour stands. */
static inline uintptr_t wf_detour_address(const struct wf_plan *plan,
                                          const struct wf_instruction *in) {
    return plan->address + in->offset + WF_SHORT_JUMP_LENGTH + in->detour;
}

/* For code whose function start is unknown. Decodes from each of the first 15 bytes, one of which
 * must start an instruction, and returns the address before `limit` at which all those readings
 * have come to agree, or 0. */
uintptr_t wf_find_boundary(const uint8_t *code, size_t size, size_t limit);

/* The jump that stands at `from` and leads to `to`. False if that is out of reach. */
bool wf_encode_jump(uint8_t jump[WF_JUMP_LENGTH], uintptr_t from, uintptr_t to);

#endif
