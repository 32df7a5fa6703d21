#include "api/pristine.h"

#include "runtime/arch/context.h"

#include <dlfcn.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>

#undef p_type /* resolv.h takes the name from elf.h */

#define MOST_MODULES 32
#define LARGEST_DESCRIPTOR 4096

/* glibc's allocator, whatever the program has put in place of malloc. */
#pragma GCC visibility push(default)
void *__libc_malloc(size_t size);
void __libc_free(void *memory);
#pragma GCC visibility pop

/* A module's TLS, by its distance below the TLS base. */
struct block {
    size_t below, size;
};

struct modules {
    struct block libc, others[MOST_MODULES];
    size_t count, bytes; /* of the others */
};

struct survey {
    struct modules modules;
    char *images; /* the initial values of the others, end to end */
    size_t objects, loaded;
};

/* No writes once a survey has succeeded. */
static WF_STATE struct survey known;
static WF_STATE size_t keys_flag; /* its offset in the thread descriptor */

static char *tls_base(void) {
    return __builtin_thread_pointer();
}

static bool holds(const char *data, size_t size, const void *address) {
    return (uintptr_t)address - (uintptr_t)data < size;
}

static bool add_module(struct survey *survey, const struct dl_phdr_info *object,
                       const ElfW(Phdr) * segment) {
    struct modules *modules = &survey->modules;
    const char *data = object->dlpi_tls_data;
    struct block block = {(uintptr_t)tls_base() - (uintptr_t)data, segment->p_memsz};
    if (block.below > (uintptr_t)tls_base() - (uintptr_t)survey)
        return false; /* not on the stack */
    if (holds(data, block.size, &wf_current_frame)) return true;
    if (holds(data, block.size, &errno)) {
        modules->libc = block;
        return block.size <= sizeof(((struct wf_fresh *)0)->libc_tls);
    }
    char *images =
        modules->count < MOST_MODULES ? realloc(survey->images, modules->bytes + block.size) : NULL;
    if (!images) return false;
    survey->images = images;
    __builtin_memset(images + modules->bytes, 0, block.size);
    __builtin_memcpy(images + modules->bytes, (void *)(object->dlpi_addr + segment->p_vaddr),
                     segment->p_filesz);
    modules->others[modules->count++] = block;
    modules->bytes += block.size;
    return true;
}

static int add_object(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    struct survey *survey = argument;
    survey->objects++;
    survey->loaded = object->dlpi_adds - object->dlpi_subs; /* in all namespaces */
    for (const ElfW(Phdr) *s = object->dlpi_phdr; s < object->dlpi_phdr + object->dlpi_phnum; s++)
        if (s->p_type == PT_TLS && s->p_memsz && !add_module(survey, object, s)) return 1;
    return 0;
}

static size_t descriptor_size(void) {
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes)) return 0;
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    return (size_t)wf_min((char *)stack + size - tls_base(), LARGEST_DESCRIPTOR);
}

/* glibc keeps a flag that says whether a thread has ever set a key. It is the one byte, beside the
 * key's own slot and sequence number, that the first pthread_setspecific changes. Returns its
 * offset, or 0 if other bytes changed too, as a neighbour's list links may. */
static size_t find_keys_flag(pthread_key_t key, size_t size) {
    char before[LARGEST_DESCRIPTOR], after[LARGEST_DESCRIPTOR];
    const void *value = before;
    __builtin_memcpy(before, tls_base(), size);
    pthread_setspecific(key, value);
    __builtin_memcpy(after, tls_base(), size);
    pthread_setspecific(key, NULL);
    const char *slot = NULL;
    for (size_t at = 0; at + sizeof value <= size; at += sizeof value)
        if (!memcmp(&after[at], &value, sizeof value)) slot = &after[at];
    size_t flag = 0, changes = 0;
    for (size_t at = 0; at < size; at++) {
        if (before[at] == after[at]) continue;
        if (slot && holds(slot - sizeof value, 2 * sizeof value, &after[at])) continue;
        changes++;
        if (before[at] == 0 && after[at] == 1) flag = at;
    }
    return changes == 1 ? flag : 0;
}

static bool learn_keys_flag(void) {
    pthread_key_t key;
    if (keys_flag || pthread_key_create(&key, NULL)) return keys_flag;
    keys_flag = find_keys_flag(key, descriptor_size());
    pthread_key_delete(key);
    return keys_flag;
}

bool wf_pristine_survey(void) {
    if (!learn_keys_flag()) return false;
    dladdr(&known, &(Dl_info){0}); /* waits for a dlopen that is under way */
    struct survey now = {0};
    bool usable =
        !dl_iterate_phdr(add_object, &now) && now.objects == now.loaded && now.modules.libc.size;
    if (usable && !known.objects) {
        known = now;
        return true;
    }
    usable = usable && !memcmp(&now.modules, &known.modules, sizeof now.modules) &&
             (!now.images || !memcmp(now.images, known.images, now.modules.bytes));
    free(now.images);
    return usable;
}

void wf_pristine_note(struct wf_fresh *fresh) {
    __libc_free(__libc_malloc(1)); /* sets up the malloc cache, which then stays */
    fresh->resolver_options = &_res.options;
    errno = 0;
    __builtin_memcpy(fresh->libc_tls, tls_base() - known.modules.libc.below,
                     known.modules.libc.size);
}

void wf_pristine_begin(void) {
    uselocale(
        LC_GLOBAL_LOCALE); /* a thread caches its tables, and setlocale may have been called */
}

void wf_pristine_settle(void) {
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_testcancel();
}

bool wf_pristine_restore(const struct wf_fresh *fresh) {
    const struct modules *modules = &known.modules;
    char *base = tls_base();
    errno = 0;
    if (base[keys_flag] || *fresh->resolver_options ||
        memcmp(fresh->libc_tls, base - modules->libc.below, modules->libc.size) != 0)
        return false;
    const char *image = known.images;
    for (const struct block *block = modules->others; block < modules->others + modules->count;
         image += block++->size)
        __builtin_memcpy(base - block->below, image, block->size);
    return true;
}
