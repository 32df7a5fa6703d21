/* Making code writable for a moment. */
#ifndef WF_REWRITE_TEXT_H
#define WF_REWRITE_TEXT_H

#include "runtime/base/base.h"

struct wf_window {
    uintptr_t start;
    size_t size;
    bool was_writable;
};

/* Makes [start, end) writable until wf_window_close, or returns false. Text that the program itself
 * keeps writable is left so. */
bool wf_window_open(struct wf_window *window, uintptr_t start, uintptr_t end);
void wf_window_close(const struct wf_window *window);

/* Overwrites text that no other task can be running. False if it cannot be made writable. */
bool wf_text_write(uintptr_t address, const void *bytes, size_t size);

#endif
