#include "shim/rewrite/text.h"

#include <linux/futex.h>
#include <sys/mman.h>

/* Has the kernel OR nothing into a word of each page. madvise could tell too, but an emulator may
 * report success for any advice. */
static bool is_writable(const struct wf_window *window) {
    for (uintptr_t page = window->start; page < window->start + window->size; page += WF_PAGE)
        if (wf_sys(futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                   FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) < 0)
            return false;
    return true;
}

bool wf_window_open(struct wf_window *window, uintptr_t start, uintptr_t end) {
    window->start = start & -WF_PAGE;
    window->size = wf_round_up(end, WF_PAGE) - window->start;
    window->was_writable = is_writable(window);
    return window->was_writable ||
           !wf_sys(mprotect, window->start, window->size, PROT_READ | PROT_WRITE | PROT_EXEC);
}

void wf_window_close(const struct wf_window *window) {
    if (!window->was_writable) wf_sys(mprotect, window->start, window->size, PROT_READ | PROT_EXEC);
}

bool wf_text_write(uintptr_t address, const void *bytes, size_t size) {
    struct wf_window window;
    if (!wf_window_open(&window, address, address + size)) return false;
    __builtin_memcpy((void *)address, bytes, size);
    wf_window_close(&window);
    return true;
}
