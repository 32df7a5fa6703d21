#include "shim/rewrite/function.h"

#include "runtime/base/text.h"
#include "shim/rewrite/plan.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

/* The one encoding of the search table that linkers produce. */
#define TABLE_VERSION 1
#define ENCODING_PCREL_SDATA4 0x1b
#define ENCODING_UDATA4 0x03
#define ENCODING_DATAREL_SDATA4 0x3b
#define LOOK_BACK_BYTES 160
#define LOOK_AHEAD_BYTES 120

struct table {
    uint8_t version, frame_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t start, description;
    } entries[];
};

struct description {
    uint32_t length, common;
    int32_t start;
    uint32_t size;
} __attribute__((packed));

static bool holds(struct wf_extent extent, const void *object, size_t size) {
    uintptr_t start = (uintptr_t)object;
    return start >= extent.start && start <= extent.end && size <= extent.end - start;
}

bool wf_function_in_table(const uint8_t *bytes, struct wf_extent readable, uintptr_t site,
                          struct wf_extent *function) {
    const struct table *table = (const struct table *)bytes;
    if (!table || !holds(readable, table, sizeof *table) || table->version != TABLE_VERSION ||
        table->frame_encoding != ENCODING_PCREL_SDATA4 ||
        table->count_encoding != ENCODING_UDATA4 ||
        table->entry_encoding != ENCODING_DATAREL_SDATA4 ||
        !holds(readable, table->entries, table->count * sizeof *table->entries))
        return false;
    uintptr_t base = (uintptr_t)table;
    uint32_t low = 0, high = table->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (base + table->entries[middle].start <= site)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low) return false;
    const struct description *entry = (const void *)(bytes + table->entries[low - 1].description);
    function->start = base + table->entries[low - 1].start;
    if (!holds(readable, entry, sizeof *entry) ||
        (uintptr_t)entry + offsetof(struct description, start) + entry->start != function->start)
        return false;
    function->end = function->start + entry->size;
    if (function->end == site) function->end += WF_SYSCALL_LENGTH; /* glibc's clone stops short */
    return site < function->end;
}

/* glibc reports each segment of a program apart, so its header is not at dlfo_map_start. */
static const ElfW(Phdr) * segments_of(const struct dl_find_object *object, size_t *count) {
    if (!object->dlfo_link_map->l_name[0]) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *header = object->dlfo_map_start;
    bool is_file = !__builtin_memcmp(header->e_ident, ELFMAG, SELFMAG) &&
                   header->e_phoff < WF_PAGE &&
                   !wf_after(object->dlfo_link_map->l_name, "linux-vdso");
    *count = is_file ? header->e_phnum : 0;
    return (const void *)((const char *)header + header->e_phoff);
}

/* The flags of the loaded segment that holds `address`, or 0. */
static unsigned segment_around(const struct dl_find_object *object, uintptr_t address,
                               struct wf_extent *extent) {
    size_t count;
    for (const ElfW(Phdr) *s = segments_of(object, &count); count--; s++) {
        extent->start = object->dlfo_link_map->l_addr + s->p_vaddr;
        extent->end = extent->start + s->p_filesz;
        if (s->p_type == PT_LOAD && holds(*extent, (void *)address, 1))
            return s->p_flags & (PF_R | PF_W | PF_X);
    }
    return 0;
}

bool wf_code_in_text(struct wf_extent text, const uint8_t *table, struct wf_extent readable,
                     uintptr_t site, struct wf_extent *code) {
    if (wf_function_in_table(table, readable, site, code))
        return code->start >= text.start && code->end <= text.end;

    uintptr_t from = site - text.start > LOOK_BACK_BYTES ? site - LOOK_BACK_BYTES : text.start;
    code->end = site + WF_SYSCALL_LENGTH;
    code->start = wf_find_boundary((const uint8_t *)from, code->end - from, site - from);
    if (code->start && code->end <= text.end) { /* on to any padding that follows */
        size_t ahead = (size_t)wf_min(LOOK_AHEAD_BYTES, (int64_t)(text.end - code->end));
        code->end += wf_whole_instructions((const uint8_t *)code->end, ahead);
    }
    return code->start;
}

bool wf_code_around(uintptr_t site, struct wf_extent *code) {
    struct dl_find_object object;
    struct wf_extent text, frames;
    if (_dl_find_object((void *)site, &object) ||
        segment_around(&object, site, &text) != (PF_R | PF_X))
        return false;
    bool has_table = segment_around(&object, (uintptr_t)object.dlfo_eh_frame, &frames) & PF_R;
    return wf_code_in_text(text, has_table ? object.dlfo_eh_frame : NULL, frames, site, code);
}
