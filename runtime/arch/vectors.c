/* XSAVE and XRSTOR cost more than the rest of a hand-off together. In the usual case, with the
 * x87 stack and the upper halves of the first 16 registers unused, plain moves do instead. */
#include "runtime/arch/vectors.h"

#include "runtime/arch/user.h"

#define XFEATURE_X87 0x1UL
#define XFEATURE_LEGACY 0x3UL
#define XFEATURE_PKRU 0x200UL
#define XFEATURES_QUICK 0x2a2UL /* SSE, opmask, zmm16-31, and PKRU, which every switch keeps */
#define X87_CONTROL_DEFAULT 0x37f
#define X87_STATUS_WITHOUT_CONDITIONS 0x38ff
#define MXCSR_DEFAULT 0x1f80
#define MXCSR_VALID 0xffff
#define FRAME_MAGIC_START 0x46505853U
#define FRAME_MAGIC_END 0x46505845U

#define FOR_LOW(text) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" text "\n.endr\n"
#define FOR_HIGH(text) ".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n" text "\n.endr\n"
#define FOR_MASKS(text) ".irp n,0,1,2,3,4,5,6,7\n" text "\n.endr\n"

static uint64_t features_in_use(void) {
    if (!wf_cpu.tracks_use) return wf_cpu.features;
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(1));
    return (uint64_t)high << 32 | low;
}

static void xrstor(const struct wf_xsave *image, uint64_t features) {
    __asm__ volatile("xrstor64 (%0)" ::"r"(image), "a"((uint32_t)features), "d"(features >> 32)
                     : "memory");
}

static void describe(struct wf_xsave *image, uint64_t wanted) {
    bool tiles = wanted & wf_cpu.tile_features;
    image->note =
        (__typeof__(image->note)){.magic = FRAME_MAGIC_START,
                                  .features = wf_cpu.features | (tiles ? wf_cpu.tile_features : 0),
                                  .size = tiles ? wf_cpu.xsave_size_with_tiles : wf_cpu.xsave_size};
    image->note.extended_size = image->note.size + sizeof(uint32_t);
    *(uint32_t *)((char *)image + image->note.size) = FRAME_MAGIC_END;
    for (size_t i = 0; i < sizeof image->reserved / sizeof image->reserved[0]; i++)
        image->reserved[i] = 0;
}

static void save_image(struct wf_frame *frame, uint64_t in_use) {
    static const struct wf_xsave initial __attribute__((aligned(64)));
    struct wf_xsave *image = (struct wf_xsave *)frame->stack;
    describe(image, in_use);
    image->present = 0;
    uint64_t features = image->note.features;
    __asm__ volatile("xsave64 (%0)" ::"r"(image), "a"((uint32_t)features), "d"(features >> 32)
                     : "memory");
    if (image->present & XFEATURE_X87) {
        xrstor(&initial, XFEATURE_X87); /* whoever runs next expects an empty x87 stack */
        /* A return from a signal marks the x87 unit as used; let the next save be quick again. */
        if (image->x87_control == X87_CONTROL_DEFAULT && !image->x87_tags &&
            !(image->x87_status & X87_STATUS_WITHOUT_CONDITIONS))
            image->present &= ~XFEATURE_X87;
    }
    frame->vectors = WF_VECTORS_XSAVE;
}

void wf_vectors_save_slow(struct wf_frame *frame) {
    uint64_t in_use = features_in_use();
    if (in_use & ~XFEATURES_QUICK) {
        save_image(frame, in_use);
        return;
    }
    __asm__ volatile(FOR_LOW("movaps %%xmm\\n, 16*\\n(%0)")::"r"(frame->stack) : "memory");
    if (wf_cpu.avx512)
        __asm__ volatile(FOR_HIGH("vmovdqa64 %%zmm\\n, 64*(\\n-11)(%0)")
                             FOR_MASKS("kmovq %%k\\n, 256+8*\\n(%0)")::"r"(frame->stack)
                         : "memory");
    frame->vectors = WF_VECTORS_QUICK;
}

void wf_vectors_restore_slow(struct wf_frame *frame) {
    if (frame->vectors == WF_VECTORS_XSAVE) {
        const struct wf_xsave *image = (const struct wf_xsave *)frame->stack;
        xrstor(image, image->note.features);
    } else {
        if (wf_cpu.avx) __asm__ volatile("vzeroupper");
        __asm__ volatile(FOR_LOW("movaps 16*\\n(%0), %%xmm\\n")::"r"(frame->stack) : "memory");
        if (wf_cpu.avx512)
            __asm__ volatile(FOR_HIGH("vmovdqa64 64*(\\n-11)(%0), %%zmm\\n")
                                 FOR_MASKS("kmovq 256+8*\\n(%0), %%k\\n")::"r"(frame->stack)
                             : "memory");
    }
    frame->vectors = WF_VECTORS_LIVE;
}

struct wf_xsave *wf_vectors_export(struct wf_frame *frame) {
    if (frame->vectors == WF_VECTORS_QUICK) wf_vectors_restore(frame);
    if (frame->vectors != WF_VECTORS_XSAVE) save_image(frame, features_in_use());
    struct wf_xsave *image = (struct wf_xsave *)frame->stack;
    image->present |= XFEATURE_LEGACY; /* a handler may edit these without setting the bits */
    return image;
}

bool wf_vectors_import(struct wf_frame *frame, const struct wf_xsave *image) {
    struct wf_xsave *copy = (struct wf_xsave *)frame->stack;
    bool readable = wf_user_copy(copy, image, offsetof(struct wf_xsave, present));
    uint32_t size = copy->note.size;
    if (readable && copy->note.magic == FRAME_MAGIC_START && size >= sizeof *copy &&
        size <= wf_cpu.xsave_size_with_tiles) {
        readable = wf_user_copy(copy, image, size);
        copy->present &= copy->note.features & (wf_cpu.features | wf_cpu.tile_features);
    } else {
        copy->present = XFEATURE_LEGACY;
    }
    copy->mxcsr &= MXCSR_VALID;
    describe(copy, copy->present);
    frame->vectors = WF_VECTORS_XSAVE;
    return readable;
}

void wf_vectors_reset(struct wf_frame *frame) {
    struct wf_xsave *image = wf_vectors_export(frame);
    image->present &= XFEATURE_PKRU;
    image->mxcsr = MXCSR_DEFAULT;
    image->x87_control = X87_CONTROL_DEFAULT;
    image->x87_status = image->x87_tags = 0;
}
