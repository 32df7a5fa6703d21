#include "shim/core/symbols.h"

#include "runtime/base/text.h"

#define HIDDEN_VERSION 0x8000

/* A filter and the buckets follow it, and then a word for each symbol from `first` on. */
struct gnu_hash {
    uint32_t buckets, first, filter_words, filter_shift;
    uintptr_t filter[];
};

static const void *table_of(const struct link_map *object, long tag) {
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        uintptr_t at = entry->d_un.d_ptr; /* the loader relocates only some of these */
        if (entry->d_tag == tag) return (void *)(at < object->l_addr ? at + object->l_addr : at);
    }
    return NULL;
}

static const char *version_name(const struct link_map *object, uint32_t symbol) {
    const ElfW(Versym) *indices = table_of(object, DT_VERSYM);
    const ElfW(Verdef) *version = table_of(object, DT_VERDEF);
    for (; version && version->vd_ndx != (indices[symbol] & ~HIDDEN_VERSION);)
        version =
            version->vd_next ? (const void *)((const char *)version + version->vd_next) : NULL;
    if (!version) return "";
    const ElfW(Verdaux) *named = (const void *)((const char *)version + version->vd_aux);
    return (const char *)table_of(object, DT_STRTAB) + named->vda_name;
}

void *wf_function_in(const struct link_map *object, const char *name, const char *version) {
    const struct gnu_hash *table = table_of(object, DT_GNU_HASH);
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    if (!table) return NULL;
    const uint32_t *buckets = (const void *)(table->filter + table->filter_words),
                   *chain = buckets + table->buckets;
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++) hash = hash * 33 + (uint8_t)*c;
    /* The lowest bit of a symbol's word marks the last one of its bucket. */
    for (uint32_t i = buckets[hash % table->buckets]; i;
         i = chain[i - table->first] & 1 ? 0 : i + 1)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            wf_equal(names + symbols[i].st_name, name) &&
            wf_equal(version_name(object, i), version))
            return (void *)(object->l_addr + symbols[i].st_value);
    return NULL;
}

/* The second word of either kind of hash table counts the symbols among which the imports are. */
bool wf_imports(const struct link_map *object, const char *prefix) {
    const uint32_t *hash = table_of(object, DT_GNU_HASH) ?: table_of(object, DT_HASH);
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const char *names = table_of(object, DT_STRTAB);
    for (uint32_t i = 1; hash && i < hash[1]; i++)
        if (symbols[i].st_shndx == SHN_UNDEF && wf_after(names + symbols[i].st_name, prefix))
            return true;
    return false;
}
