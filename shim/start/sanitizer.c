#include "shim/start/sanitizer.h"

#include "runtime/base/text.h"

#include <dlfcn.h>
#include <link.h>

#pragma GCC visibility push(default)
extern void __asan_init(void) __attribute__((weak)), __tsan_init(void) __attribute__((weak)),
    __msan_init(void) __attribute__((weak)), __lsan_do_leak_check(void) __attribute__((weak));
const char *__asan_default_options(void);
#pragma GCC visibility pop

/* A shared AddressSanitizer refuses to start behind a preload, which might hide its wrappers.
 * weft's functions all go on to them. A program's own definition comes before this one. */
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

static bool mentions_symbol(const struct link_map *object, const char *name) {
    uintptr_t names = 0, size = 0;
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB) names = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
    if (names < object->l_addr) names += object->l_addr; /* a read-only table is not relocated */
    for (const char *at = (char *)names; at < (char *)names + size; at = wf_find(at, '\0') + 1)
        if (wf_equal(at, name)) return true;
    return false;
}

bool wf_has_sanitizer(void) {
    if (__asan_init || __tsan_init || __msan_init || __lsan_do_leak_check) return true;
    struct dl_find_object wrapper;
    return !_dl_find_object(dlsym(RTLD_DEFAULT, "pthread_create"), &wrapper) &&
           !wrapper.dlfo_link_map->l_name[0] &&
           mentions_symbol(wrapper.dlfo_link_map, WF_SANITIZER_HOOK);
}
