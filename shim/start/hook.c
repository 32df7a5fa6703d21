#include "shim/start/hook.h"

#include "runtime/arch/user.h"
#include "runtime/base/text.h"
#include "shim/rewrite/prologue.h"
#include "shim/rewrite/text.h"

#define MOST_HOOKS 32
#define STRING(macro) STRING_OF(macro)
#define STRING_OF(text) #text
/* An object's first bytes hold its program headers and its build id. */
#define SIGNATURE_BYTES 1024

/* Where the moved instructions run. */
__attribute__((visibility("hidden"))) extern uint8_t wf_hook_rooms[MOST_HOOKS][WF_PROLOGUE_BYTES];
__asm__(".pushsection .text\n.balign 64\nwf_hook_rooms: .fill " STRING(
    MOST_HOOKS *WF_PROLOGUE_BYTES) ", 1, 0xcc\n.popsection");
static size_t rooms_used;

static const char *refusal(const struct wf_hook *hook) {
    static char why[128];
    wf_format(why, sizeof why,
              "libc's %s has a breakpoint, or starts in a way that cannot be hooked", hook->name);
    return why;
}

/* All at once, since changing the protection costs more than all the rest. */
static bool write_all(const struct wf_prologue *plans, size_t count) {
    uintptr_t start = UINTPTR_MAX, end = 0;
    for (size_t i = 0; i < count; i++) {
        if (plans[i].at < start) start = plans[i].at;
        if (plans[i].at >= end) end = plans[i].at + plans[i].size;
    }
    struct wf_window rooms, libc;
    if (!wf_window_open(&rooms, (uintptr_t)wf_hook_rooms, (uintptr_t)(wf_hook_rooms + MOST_HOOKS)))
        return false;
    for (size_t i = 0; i < count; i++)
        __builtin_memcpy(wf_hook_rooms[rooms_used + i], plans[i].moved, WF_PROLOGUE_BYTES);
    wf_window_close(&rooms);
    if (!wf_window_open(&libc, start, end)) return false;
    for (size_t i = 0; i < count; i++)
        __builtin_memcpy((void *)plans[i].at, plans[i].jump, plans[i].size);
    wf_window_close(&libc);
    return true;
}

const char *wf_hooks_install(struct wf_hook *hooks, size_t count) {
    struct wf_prologue plans[MOST_HOOKS];
    struct wf_hook *planned[MOST_HOOKS];
    size_t ready = 0;
    for (struct wf_hook *hook = hooks; hook < hooks + count; hook++) {
        if (hook->original) continue;
        if (hook->function && rooms_used + ready < MOST_HOOKS &&
            wf_prologue_plan(&plans[ready], (uintptr_t)hook->function, (uintptr_t)hook->replacement,
                             (uintptr_t)wf_hook_rooms[rooms_used + ready]))
            planned[ready++] = hook;
        else if (!hook->only_for_speed)
            return refusal(hook);
    }
    if (ready && !write_all(plans, ready)) return WF_UNWRITABLE;
    for (size_t i = 0; i < ready; i++) planned[i]->original = wf_hook_rooms[rooms_used++];
    return NULL;
}

/* The copy's own code is never needed, and it may lie anywhere. So each function simply starts with
 * a far jump, which fits in the 16 bytes that functions are aligned to. */
void wf_hooks_copy(const struct wf_hook *hooks, size_t count, uintptr_t libc, uintptr_t base) {
    char signature[SIGNATURE_BYTES];
    if (base == libc || !wf_user_copy(signature, (void *)base, sizeof signature) ||
        __builtin_memcmp(signature, (void *)libc, sizeof signature))
        return;
    for (const struct wf_hook *hook = hooks; hook < hooks + count; hook++) {
        uint8_t jump[] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* movabs to rax, and jump there */
        __builtin_memcpy(jump + 2, &hook->replacement, sizeof hook->replacement);
        if (!hook->only_for_speed)
            wf_text_write(base + ((uintptr_t)hook->function - libc), jump, sizeof jump);
    }
}
