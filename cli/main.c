/* The `weft` command: finds the subcommand and hands it the rest of the arguments. */
#include "cli/commands.h"
#include "cli/fail.h"
#include "cli/number.h"

#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary; /* null for one that is not for people */
} COMMANDS[] = {
    {"run", cmd_run, "Run a program with its threads on weft"},
    {"compare", cmd_compare, "Time a program natively and under weft"},
    {"bench", cmd_bench, "Time thread operations natively and under weft"},
    {"stacks", cmd_stacks, "Show every thread of a running program"},
    {"top", cmd_top, "Watch the scheduler of a running program"},
    {"gdb", cmd_gdb, "Debug a program under weft"},
    {"doctor", cmd_doctor, "Check that this machine and a program suit weft"},
    {"report", cmd_report, NULL},
};
enum { COMMAND_COUNT = sizeof COMMANDS / sizeof *COMMANDS };

const char *argp_program_version = "weft " PACKAGE_VERSION;

struct choice {
    const struct command *command;
    int index; /* of its name in argv */
};

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct choice *choice = state->input;
    switch (key) {
    case ARGP_KEY_ARG:
        for (size_t i = 0; i < COMMAND_COUNT; i++)
            if (strcmp(arg, COMMANDS[i].name) == 0) choice->command = &COMMANDS[i];
        if (!choice->command) argp_error(state, "'%s' is not a weft command", arg);
        choice->index = state->next - 1;
        state->next = state->argc;
        break;
    case ARGP_KEY_NO_ARGS: argp_error(state, "no command given"); break;
    default: return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static struct choice choose_command(int argc, char **argv) {
    /* argp lays the commands out in --help as it does options. Zeros end the list. */
    struct argp_option help[COMMAND_COUNT + 3] = {{.doc = "Commands:"}};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        help[i + 1] = (struct argp_option){.name = COMMANDS[i].name,
                                           .flags = OPTION_DOC | OPTION_NO_USAGE |
                                                    (COMMANDS[i].summary ? 0 : OPTION_HIDDEN),
                                           .doc = COMMANDS[i].summary};
    help[COMMAND_COUNT + 1] = (struct argp_option){.doc = "Options:", .group = -1};
    const struct argp argp = {
        .options = help,
        .parser = parse_option,
        .args_doc = "COMMAND [ARG...]",
        .doc = "Run the threads of an unmodified program on a Go-style scheduler."
               "\v'weft COMMAND --help' describes a command; weft(1) has more.",
    };
    struct choice choice = {0};
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice);
    return choice;
}

/* A report that did not reach its file must not look like a success. */
static void check_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return;
    error(0, 0, "cannot write to standard output");
    _exit(EXIT_OWN_FAILURE);
}

int main(int argc, char **argv) {
    fail_if_negative(atexit(check_output), "register an exit handler");
    argp_err_exit_status = EXIT_USAGE;
    argv[0] = program_invocation_name = "weft";
    struct choice choice = choose_command(argc, argv);
    argv[choice.index] = program_invocation_name = format("weft %s", choice.command->name);
    return choice.command->run(argc - choice.index, argv + choice.index);
}
