/* The program's vector and x87 registers while it is in the gate.
 *
 * weft's code uses general registers only, so they are saved only when something else will
 * run: another G, a library, or a signal handler. They are kept above the gate stack. */
#ifndef WF_ARCH_VECTORS_H
#define WF_ARCH_VECTORS_H

#include "runtime/arch/context.h"

/* The start of an XSAVE image in the standard format. */
struct wf_xsave {
    uint16_t x87_control, x87_status, x87_tags, x87_opcode;
    uint64_t x87_pc, x87_data;
    uint32_t mxcsr, mxcsr_mask;
    uint8_t registers[432];
    struct { /* the kernel's description of the image in a signal frame */
        uint32_t magic, extended_size;
        uint64_t features;
        uint32_t size, padding[7];
    } note;
    uint64_t present, reserved[7];
};
_Static_assert(sizeof(struct wf_xsave) == 576, "the legacy area and the header");

void wf_vectors_save_slow(struct wf_frame *frame);
void wf_vectors_restore_slow(struct wf_frame *frame);

/* Frees the registers for other use, if they hold the program's values. */
static inline void wf_vectors_save(struct wf_frame *frame) {
    if (frame->vectors == WF_VECTORS_LIVE) wf_vectors_save_slow(frame);
}

/* Puts those values back, if they have been saved. */
static inline void wf_vectors_restore(struct wf_frame *frame) {
    if (frame->vectors > WF_VECTORS_LIVE) wf_vectors_restore_slow(frame);
}

/* Saves them, from any state, as the image that a signal frame holds: note.extended_size bytes. */
struct wf_xsave *wf_vectors_export(struct wf_frame *frame);

/* Replaces them with the image at the program's address `image`. False if that is unreadable. */
bool wf_vectors_import(struct wf_frame *frame, const struct wf_xsave *image);

/* Replaces them with the values that a signal handler starts with. */
void wf_vectors_reset(struct wf_frame *frame);

#endif
