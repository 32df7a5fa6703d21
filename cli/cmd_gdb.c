/* weft gdb: gdb with weft's script, set to start the program under weft. gdb itself and the shell
 * that it uses stay native. */
#include "cli/commands.h"
#include "cli/fail.h"
#include "cli/locate.h"
#include "cli/preload.h"
#include "cli/program.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPTION_BATCH = 256, OPTION_PID };

struct options {
    char *words; /* gdb's arguments so far, as an argz vector */
    size_t size;
    char **command;
    bool examines; /* a core or a running process, so nothing is started */
};

static void pass(struct options *options, const char *option, const char *value) {
    if (argz_add(&options->words, &options->size, option) != 0) abort();
    if (value) pass(options, value, NULL);
}

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct options *options = state->input;
    if (key == 'c' || key == OPTION_PID) options->examines = true;
    switch (key) {
    case 'e': pass(options, "-ex", arg); break;
    case 'c': pass(options, "--core", arg); break;
    case OPTION_PID: pass(options, "--pid", arg); break;
    case OPTION_BATCH: pass(options, "--batch", NULL); break;
    case ARGP_KEY_END:
        if (options->examines && options->command && options->command[1])
            argp_error(
                state,
                "a core or a running process takes no arguments; put options before PROGRAM");
        break;
    default:
        if (key == ARGP_KEY_NO_ARGS && options->examines) return 0;
        return program_parse_command(key, state, &options->command);
    }
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"ex", 'e', "COMMAND", .doc = "Have gdb run COMMAND; may be repeated"},
            {"batch", OPTION_BATCH, .doc = "Exit after those commands"},
            {"core", 'c', "FILE", .doc = "Examine a core file of PROGRAM"},
            {"pid", OPTION_PID, "PID", .doc = "Attach to a running process"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[--] PROGRAM [ARG...]",
    .doc = "Debug PROGRAM under weft.\vIn gdb, 'info weft' lists the threads, 'weft bt TID' shows "
           "the stack of one, and 'weft thread TID' selects it.",
    .children = PRELOAD_OPTIONS,
};

int cmd_gdb(int argc, char **argv) {
    struct options options = {0};
    char *script = locate_gdb_script(), *self = locate_command();
    pass(&options, "gdb", "--quiet");
    pass(&options, "--init-command", script);
    /* The shell expands the variable, so the path needs no quoting. */
    set_variable("WEFT_COMMAND", self);
    pass(&options, "-iex", "set exec-wrapper \"$WEFT_COMMAND\" run --");
    free(script);
    free(self);
    argp_parse(&ARGP, argc, argv, ARGP_IN_ORDER, NULL, &options);
    if (options.command) pass(&options, "--args", NULL);
    for (char **word = options.command; word && *word; word++) pass(&options, *word, NULL);

    char **words = allocate(argz_count(options.words, options.size) + 1, sizeof *words);
    argz_extract(options.words, options.size, words);
    preload_set(NULL);
    execvp(words[0], words);
    program_failed_to_start(words[0], errno);
}
