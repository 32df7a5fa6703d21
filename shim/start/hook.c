#include "shim/start/hook.h"

#include "shim/rewrite/plan.h"
#include "shim/rewrite/rewrite.h"

#include <Zydis/Decoder.h>

#define ROOM 32

__attribute__((visibility("hidden"))) extern const uint8_t wf_hook_room[ROOM];
__asm__(".pushsection .text\n.balign 32\nwf_hook_room: .fill 32, 1, 0xcc\n.popsection");

/* The length of the instructions that a jump would cover, or 0 if they cannot run elsewhere. */
static size_t movable_prologue(const uint8_t *code) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t length = 0;
    for (; length < WF_JUMP_LENGTH; length += in.length)
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + length,
                                                        ZYDIS_MAX_INSTRUCTION_LENGTH, &in)) ||
            in.attributes & ZYDIS_ATTRIB_IS_RELATIVE || in.mnemonic == ZYDIS_MNEMONIC_INT3)
            return 0;
    return length;
}

void *wf_hook(void *function, void *replacement) {
    uintptr_t start = (uintptr_t)function, room = (uintptr_t)wf_hook_room;
    uint8_t copy[ROOM], jump[WF_JUMP_LENGTH];
    size_t length = movable_prologue(function);
    __builtin_memcpy(copy, function, length);
    bool hooked = length && wf_encode_jump(copy + length, room + length, start + length) &&
                  wf_encode_jump(jump, start, (uintptr_t)replacement) &&
                  wf_text_write(room, copy, length + WF_JUMP_LENGTH) &&
                  wf_text_write(start, jump, sizeof jump);
    return hooked ? (void *)room : NULL;
}
