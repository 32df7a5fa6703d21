#include "shim/thread/rseq.h"

#include "runtime/park/bind.h"
#include "shim/core/symbols.h"
#include "shim/signal/signal.h"
#include "shim/thread/calls.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/rseq.h>

#define ORIGINAL_SIZE 32

static bool contains(const struct link_map *object, const void *address) {
    struct dl_find_object found;
    return !_dl_find_object((void *)address, &found) && found.dlfo_link_map == object;
}

/* A program refers to a variable by having a copy of it. glibc and weft import it too. */
static bool is_used(void) {
    const struct link_map *program = _r_debug.r_map;
    if (contains(program, &__rseq_size) || contains(program, &__rseq_offset)) return true;
    for (const struct link_map *object = program; object; object = object->l_next)
        if (wf_imports(object, "__rseq_") && !contains(object, (void *)is_used) &&
            !contains(object, (void *)gnu_get_libc_version()))
            return true;
    return false;
}

/* glibc registers no area for a thread whose maker has none. The variable lies among the loader's
 * data that is read-only once it is relocated. */
void wf_rseq_withdraw_unless_used(void) {
    uintptr_t page = (uintptr_t)&__rseq_size & -WF_PAGE;
    if (!__rseq_size || is_used() || wf_sys(mprotect, page, WF_PAGE, PROT_READ | PROT_WRITE))
        return;
    void *area = (char *)wf_tls_base() + __rseq_offset;
    if (!wf_sys(rseq, area, ORIGINAL_SIZE, WF_RSEQ_UNREGISTER, RSEQ_SIG) ||
        !wf_sys(rseq, area, __rseq_size, WF_RSEQ_UNREGISTER, RSEQ_SIG))
        *(volatile unsigned *)&__rseq_size = 0;
    wf_sys(mprotect, page, WF_PAGE, PROT_READ);
}

enum wf_binding wf_rseq_binding(void) {
    static struct rseq probe;
    long error = wf_sys(rseq, &probe, ORIGINAL_SIZE, 0, RSEQ_SIG);
    if (!error) wf_sys(rseq, &probe, ORIGINAL_SIZE, WF_RSEQ_UNREGISTER, RSEQ_SIG);
    if (error != -EINVAL) return WF_UNBOUND;
    /* glibc aborts if a thread cannot register, so its threads get their Ms as they are made. */
    return *(const volatile unsigned *)&__rseq_size ? WF_BOUND_OTHER : WF_BOUND_TASK;
}

long wf_call_rseq(struct wf_thread *thread, struct wf_call *call) {
    bool registers = call->arg[0] && !(call->arg[2] & WF_RSEQ_UNREGISTER);
    if (registers && !wf_bind(&thread->g, &thread->g, WF_BOUND_TASK)) return -ENOMEM;
    long result = wf_forward(thread, call);
    if (!result) thread->g.m->own.rseq = registers ? *call : (struct wf_call){0};
    return result;
}

void wf_rseq_end(struct wf_thread *thread) {
    const struct wf_call *made = &thread->g.m->own.rseq;
    if (made->nr) wf_sys(rseq, made->arg[0], made->arg[1], WF_RSEQ_UNREGISTER, made->arg[3]);
}
