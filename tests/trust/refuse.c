/* usage: refuse FEATURE[,FEATURE...] PROGRAM [ARGUMENT...]
 *
 * Runs a program as if the kernel lacked those features, with the error that an older one gives. */
#include "runtime/mem/pages.h"
#include "tests/trust/restrict.h"

#include <err.h>

static const struct {
    const char *feature;
    struct rule rule;
    int error;
} refusals[] = {
    {"guards", {SYS_madvise, 2, MADV_GUARD_INSTALL}, EINVAL},
    {"guards", {SYS_madvise, 2, MADV_GUARD_REMOVE}, EINVAL},
    {"advice", {SYS_madvise, ANY_ARGUMENTS, 0}, 0}, /* an emulator ignores it, with success */
    {"dispatch", {SYS_prctl, 0, PR_SET_SYSCALL_USER_DISPATCH}, EINVAL},
    {"nowait", {SYS_preadv2, 5, RWF_NOWAIT}, EOPNOTSUPP},
    {"nowait", {SYS_pwritev2, 5, RWF_NOWAIT}, EOPNOTSUPP},
    {"membarrier", {SYS_membarrier, ANY_ARGUMENTS, 0}, ENOSYS},
    {"epoll_pwait2", {SYS_epoll_pwait2, ANY_ARGUMENTS, 0}, ENOSYS},
    {"clone3", {SYS_clone3, ANY_ARGUMENTS, 0}, ENOSYS},
};

/* What systemd kills a service for under SystemCallFilter=~@resources. */
static const unsigned resource_calls[] = {
    SYS_ioprio_set,        SYS_mbind,         SYS_migrate_pages,  SYS_move_pages,
    SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler,
    SYS_set_mempolicy,     SYS_setpriority,   SYS_setrlimit,
};

static bool restrict_otherwise(const char *feature) {
    if (strcmp(feature, "writable-text") == 0) return forbid_writable_text(), true;
    if (strcmp(feature, "resources") != 0) return false;
    for (int i = 0; i < COUNT(resource_calls); i++)
        install_filter((struct rule){resource_calls[i], ANY_ARGUMENTS, 0}, SECCOMP_RET_KILL_PROCESS,
                       0);
    return true;
}

int main(int argc, char **argv) {
    if (argc < 3) errx(2, "usage: refuse FEATURE[,FEATURE...] PROGRAM [ARGUMENT...]");
    for (const char *feature; (feature = strsep(&argv[1], ","));) {
        bool known = restrict_otherwise(feature);
        for (int i = 0; i < COUNT(refusals); i++) {
            if (strcmp(feature, refusals[i].feature) != 0) continue;
            install_filter(refusals[i].rule, SECCOMP_RET_ERRNO | refusals[i].error, 0);
            known = true;
        }
        if (!known) errx(2, "no feature is called '%s'", feature);
    }
    execvp(argv[2], argv + 2);
    err(127, "%s", argv[2]);
}
