/* Ways for a test to take something away from its own process. */
#ifndef WF_TESTS_RESTRICT_H
#define WF_TESTS_RESTRICT_H

#include "tests/cases/case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>

#ifndef PR_SET_MDWE
#define PR_SET_MDWE 65
#define PR_MDWE_REFUSE_EXEC_GAIN 1
#endif

enum { ANY_ARGUMENTS = -1 };

/* A system call, if that argument has that value. */
struct rule {
    unsigned nr;
    int argument;
    unsigned value;
};

static inline void install_filter(struct rule rule, unsigned action, unsigned flags) {
    int any = rule.argument == ANY_ARGUMENTS;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, rule.nr, any ? 2 : 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * rule.argument),
        BPF_JUMP(BPF_JMP | BPF_JEQ, rule.value, 0, 1),
        BPF_STMT(BPF_RET, action),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    if (geteuid()) MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    OK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags,
               &(struct sock_fprog){COUNT(steps), steps}));
}

static inline void forbid_writable_text(void) {
    if (prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0)) skip("this kernel lacks MDWE");
}

#endif
