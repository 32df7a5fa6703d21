#include "shim/io/kvm.h"

#include "runtime/arch/user.h"
#include "runtime/policy/kernel.h"
#include "shim/io/descriptor.h"
#include "shim/signal/signal.h"

#include <linux/kvm.h>

static long set_mask(struct wf_thread *thread, struct wf_call *call, struct wf_descriptor *vcpu) {
    const struct kvm_signal_mask *given = (void *)call->arg[2];
    uint64_t mask = 0;
    long error = wf_forward(thread, call); /* for the kernel's checks */
    if (error) return error;
    wf_store(&vcpu->has_run_mask, given && wf_user_load64(given->sigset, &mask));
    wf_store(&vcpu->run_mask, mask);
    call->arg[2] = 0;
    return wf_forward(thread, call);
}

/* Each of weft's own interruptions is answered by running on. */
static long run(struct wf_thread *thread, const struct wf_call *call, uint64_t mask) {
    struct wf_thread_signals *signals = &thread->signals;
    for (bool signalled = false; !signalled && !wf_signal_take(thread);) {
        bool kicked;
        wf_mask_borrow(thread, &mask, sizeof mask);
        long result = wf_kernel_call(&thread->g, call, false, &kicked);
        signalled = (wf_load(&signals->pending) | wf_load(&signals->chosen)) & ~mask;
        wf_mask_restore(thread);
        if (!wf_was_interrupted(result, kicked)) return result;
    }
    return -EINTR;
}

bool wf_kvm_call(struct wf_thread *thread, struct wf_call *call, long *result) {
    unsigned request = (unsigned)call->arg[1];
    if (request != KVM_RUN && request != KVM_SET_SIGNAL_MASK) return false;
    struct wf_descriptor *vcpu = wf_descriptor_for(thread, (int)call->arg[0]);
    /* Notes are dropped at a close only if the number has a kind. */
    if (!vcpu || wf_kind_of(thread, vcpu, (int)call->arg[0]) == WF_FD_UNKNOWN) return false;
    if (request == KVM_RUN && !wf_load(&vcpu->has_run_mask)) return false;
    *result = request == KVM_RUN ? run(thread, call, wf_load(&vcpu->run_mask))
                                 : set_mask(thread, call, vcpu);
    return true;
}
