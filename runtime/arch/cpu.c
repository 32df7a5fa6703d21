#include "runtime/arch/cpu.h"

#include "runtime/arch/layout.h"
#include "runtime/arch/syscall.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/prctl.h>

#define XFEATURE_AVX 0x4UL
#define XFEATURE_AVX512 0xe0UL
#define XFEATURE_TILE_DATA (1UL << 18)
#define XSAVE_LEGACY_AND_HEADER 576

struct wf_cpu wf_cpu;

static bool has_shadow_stack(void) {
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer)); /* a no-op where there is none */
    return pointer != 0;
}

static void size_xsave_area(uint64_t enabled) {
    wf_cpu.features = enabled & ~XFEATURE_TILE_DATA;
    wf_cpu.tile_features = enabled & XFEATURE_TILE_DATA;
    wf_cpu.xsave_size = wf_cpu.xsave_size_with_tiles = XSAVE_LEGACY_AND_HEADER;
    for (unsigned bit = 2; bit < 63; bit++) {
        if (!(enabled >> bit & 1)) continue;
        unsigned size, offset, c, d;
        __cpuid_count(0xd, bit, size, offset, c, d);
        uint32_t end = offset + size;
        if (end > wf_cpu.xsave_size_with_tiles) wf_cpu.xsave_size_with_tiles = end;
        if (wf_cpu.features >> bit & 1 && end > wf_cpu.xsave_size) wf_cpu.xsave_size = end;
    }
}

bool wf_cpu_is_restricted(void) {
    int counter = PR_TSC_ENABLE;
    wf_sys(prctl, PR_GET_TSC, &counter);
    return counter != PR_TSC_ENABLE || wf_sys(arch_prctl, ARCH_GET_CPUID) == 0;
}

bool wf_cpu_sets_task_mode(uint32_t request) {
    return request == ARCH_SET_CPUID;
}

const char *wf_cpu_probe(unsigned long hwcap2) {
    if (!(hwcap2 & HWCAP2_FSGSBASE)) return "the FSGSBASE instructions are not available";
    if (has_shadow_stack()) return "the program runs on a shadow stack";
    if (wf_cpu.features) return NULL; /* inherited across fork; cpuid is slow in a VM */

    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return "the XSAVE instructions are not available";
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    uint64_t enabled = (uint64_t)d << 32 | a;
    __cpuid_count(7, 0, a, b, c, d);
    wf_cpu.pkeys = c & bit_OSPKE;
    wf_cpu.avx = enabled & XFEATURE_AVX;
    wf_cpu.avx512 = enabled & XFEATURE_AVX512;
    bool wide_masks = b & bit_AVX512BW;
    __cpuid_count(0xd, 1, a, b, c, d);
    wf_cpu.tracks_use = a & 4 && (!wf_cpu.avx512 || wide_masks);
    size_xsave_area(enabled);
    if (wf_cpu.xsave_size_with_tiles + sizeof(uint32_t) <= WF_VECTOR_AREA_SIZE) return NULL;
    wf_cpu.features = 0;
    return "this processor has more register state than weft can save";
}
