/* A signal that a thread blocks, but its virtual CPU's mask lets in, ends KVM_RUN and stays
 * pending. This is how a monitor gets a virtual CPU's attention. */
#include "case.h"
#include <linux/kvm.h>
#include <sys/ioctl.h>

enum { ROUNDS = 20, PAGE = 4096 };
static int vcpu;
static atomic_int runs_ended;

static void make_machine_that_spins(void) {
    int kvm = open("/dev/kvm", O_RDWR), machine = kvm < 0 ? -1 : ioctl(kvm, KVM_CREATE_VM, 0);
    if (machine < 0) skip("no KVM");
    static _Alignas(PAGE) unsigned char memory[PAGE] = {0xeb, 0xfe}; /* a jump to itself */
    struct kvm_userspace_memory_region region = {.memory_size = PAGE,
                                                 .userspace_addr = (uintptr_t)memory};
    struct kvm_sregs segments;
    MUST(ioctl(machine, KVM_SET_USER_MEMORY_REGION, &region));
    MUST(vcpu = ioctl(machine, KVM_CREATE_VCPU, 0));
    MUST(ioctl(vcpu, KVM_GET_SREGS, &segments));
    segments.cs.base = segments.cs.selector = 0;
    MUST(ioctl(vcpu, KVM_SET_SREGS, &segments));
    MUST(ioctl(vcpu, KVM_SET_REGS, &(struct kvm_regs){.rflags = 2}));
}

static void *run_virtual_cpu(void *unused) {
    uint32_t nothing_blocked[] = {8, 0, 0};
    sigset_t attention = set_of(SIGUSR1);
    MUST(ioctl(vcpu, KVM_SET_SIGNAL_MASK, nothing_blocked));
    for (; runs_ended < ROUNDS; runs_ended++) {
        FAILS(ioctl(vcpu, KVM_RUN, 0), EINTR);
        GIVES(sigtimedwait(&attention, NULL, &(struct timespec){0}), SIGUSR1);
    }
    return unused;
}

static void must_not_run(int signal) {
    FAIL("the handler ran for signal %d", signal);
}

int main(void) {
    make_machine_that_spins();
    handle(SIGUSR1, must_not_run, 0);
    mask(SIG_BLOCK, SIGUSR1);
    pthread_t runner = start(run_virtual_cpu, 0);
    for (int round = 0; round < ROUNDS; round++) {
        nap(round % 3);
        OK(pthread_kill(runner, SIGUSR1));
        AWAIT(runs_ended > round, "run %d did not end", round);
    }
    join(runner);
    return pass();
}
