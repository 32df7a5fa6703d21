/* weft doctor: whether this machine, and a program, can run under weft. The verdict comes from
 * really running a thread as a G; the other checks say why not, and what to do. */
#include "cli/child.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/fail.h"
#include "cli/locate.h"
#include "cli/preload.h"
#include "cli/program.h"
#include "cli/text.h"
#include "runtime/mem/pages.h"
#include "shim/core/thread.h"

#include <asm/hwcap2.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { OPTION_PROBE = 256, PROBE_TIMEOUT_S = 10 };
enum verdict { FINE, LIMITED, BROKEN };

static bool any_broken;

/* `advice` is null for FINE. */
static void say(enum verdict verdict, const char *finding, const char *advice) {
    static const char *const WORDS[] = {"ok", "note", "FAIL"};
    static const enum tone TONES[] = {GOOD, HEADING, BAD};
    display(TONES[verdict], "%-5s ", WORDS[verdict]);
    text_print(finding, stdout);
    putchar('\n');
    if (advice) printf("      %s\n", advice);
    any_broken |= verdict == BROKEN;
}

static void check(bool holds, const char *good, enum verdict otherwise, const char *bad,
                  const char *advice) {
    say(holds ? FINE : otherwise, holds ? good : bad, holds ? NULL : advice);
}

static bool has_light_guards(void) {
    void *page = mmap(NULL, WF_PAGE, WF_READ_WRITE, WF_MAP_FLAGS, -1, 0);
    if (page == MAP_FAILED) return false;
    bool works = madvise(page, WF_PAGE, MADV_GUARD_INSTALL) == 0;
    munmap(page, WF_PAGE);
    return works;
}

/* The first digit of a kernel setting, or 0 if the kernel has no such setting. */
static int setting(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    int digit = fgetc(file) - '0';
    fclose(file);
    return digit;
}

static void check_machine(void) {
    /* The selector allows every call, and the doctor needs no dispatch of its own. */
    static const char allow = SYSCALL_DISPATCH_FILTER_ALLOW;
    check(prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0L, 0L, &allow) == 0,
          "the kernel offers Syscall User Dispatch", BROKEN,
          "the kernel does not offer Syscall User Dispatch",
          "Use Linux 5.11 or later, outside any emulator or sandbox that refuses this prctl.");
    check(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE, "the FSGSBASE instructions are enabled", BROKEN,
          "the FSGSBASE instructions are not available",
          "Boot without nofsgsbase, or have the hypervisor pass the processor's feature on.");
    check(has_light_guards(), "stack guards need no mappings of their own", LIMITED,
          "each stack guard takes a mapping, so vm.max_map_count limits the threads",
          "For more threads than half of that, raise it or use Linux 6.13 or later.");
    check(setting("/proc/sys/vm/overcommit_memory") != 2, "stacks cost only what is touched",
          LIMITED, "the kernel charges each stack in full, which limits the threads",
          "Ask for smaller stacks, or set vm.overcommit_memory to 0.");
    check(geteuid() == 0 || setting("/proc/sys/kernel/yama/ptrace_scope") == 0,
          "weft stacks and weft top may read your processes", LIMITED,
          "weft stacks and weft top may not read your processes",
          "Run them as root, or set kernel.yama.ptrace_scope to 0.");
}

static void *note_tid(void *tid) {
    *(int *)tid = gettid();
    return NULL;
}

static int probe(void) {
    int tid = 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, note_tid, &tid) == 0) pthread_join(thread, NULL);
    return wf_is_virtual_tid(tid) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void check_by_trying(void) {
    char *self = locate_command(), *library = preload_library(), message[400];
    FILE *messages = child_capture();
    struct outcome outcome = child_run(&(struct child){
        .command = (char *[]){self, "doctor", "--probe", NULL},
        .library = library,
        .timeout_s = PROBE_TIMEOUT_S,
        .input = "/dev/null",
        .output = messages,
        .errors = messages,
    });
    char *end = child_describe_end(&outcome);
    if (fgets(message, sizeof message, messages))
        *strchrnul(message, '\n') = '\0';
    else
        message[0] = '\0';
    char *good =
        format("a thread ran as a G, with glibc %s and %s", gnu_get_libc_version(), library);
    char *bad = format("a thread could not run as a G: %s", *message ? message : end);
    check(outcome.status == 0, good, BROKEN, bad,
          "Remove that cause. Until then programs run natively, or fail under --strict.");
    fclose(messages);
    char *texts[] = {self, library, end, good, bad};
    for (size_t i = 0; i < wf_count(texts); i++) free(texts[i]);
}

static void check_program(const char *name) {
    struct obstacle obstacle = program_diagnose(name);
    char *good = format("weft can be preloaded into %s", name);
    check(!obstacle.reason, good, BROKEN, obstacle.reason, obstacle.remedy);
    free(obstacle.reason);
    free(good);
}

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    if (key == OPTION_PROBE) exit(probe());
    if (key != ARGP_KEY_ARG || state->arg_num > 0) return ARGP_ERR_UNKNOWN;
    *(char **)state->input = arg;
    return 0;
}

static const struct argp ARGP = {
    .options = (const struct argp_option[]){{"probe", OPTION_PROBE, .flags = OPTION_HIDDEN}, {0}},
    .parser = parse_option,
    .args_doc = "[PROGRAM]",
    .doc = "Check that this machine, and PROGRAM, can run under weft. PROGRAM is not started.",
};

int cmd_doctor(int argc, char **argv) {
    char *program = NULL;
    argp_parse(&ARGP, argc, argv, 0, NULL, &program);
    check_machine();
    check_by_trying();
    if (program) check_program(program);
    return any_broken ? EXIT_FAILURE : EXIT_SUCCESS;
}
