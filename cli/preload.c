#include "cli/preload.h"

#include "cli/fail.h"
#include "cli/locate.h"
#include "cli/number.h"
#include "runtime/core/state.h"

#include <argz.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void set_variable(const char *name, const char *value) {
    fail_if_negative(setenv(name, value, 1), "set the environment");
}

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    if (key != 'p') return ARGP_ERR_UNKNOWN;
    char *procs = format("%" PRIu64, number_whole(state, "--procs", arg, 1, WF_MAX_PROCS));
    set_variable("WEFT_PROCS", procs);
    free(procs);
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"procs", 'p', "N", .doc = "Run at most N threads at once (default: the usable CPUs)"},
            {0},
        },
    .parser = parse_option,
};

const struct argp_child PRELOAD_OPTIONS[] = {{.argp = &ARGP}, {0}};

char *preload_library(void) {
    char *library = locate_library();
    /* The dynamic linker splits at the first two and expands the third, and has no escape. */
    if (strpbrk(library, " :$"))
        fail(EXIT_OWN_FAILURE, 0,
             "LD_PRELOAD cannot carry a path with a space, a colon or a dollar sign; "
             "move weft out of '%s'",
             library);
    return library;
}

static void append(char **list, size_t *length, const char *entry) {
    if (argz_add(list, length, entry) != 0) abort();
}

void preload_set(const char *library) {
    const char *inherited = getenv("LD_PRELOAD");
    char *entries = format("%s", inherited ? inherited : ""), *rest = entries, *kept = NULL;
    size_t length = 0;
    for (const char *entry; (entry = strsep(&rest, " :"));)
        if (*entry && fnmatch("libweft.so*", basename(entry), 0) != 0)
            append(&kept, &length, entry);
    if (library) append(&kept, &length, library);

    argz_stringify(kept, length, ':');
    if (kept)
        set_variable("LD_PRELOAD", kept);
    else
        unsetenv("LD_PRELOAD");
    free(kept);
    free(entries);
}
