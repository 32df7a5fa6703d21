/* weft stacks: what every thread of a running program is doing. */
#include "cli/commands.h"
#include "cli/inspect/stacks.h"

#include <stdlib.h>

enum { OPTION_JSON = 256 };

struct options {
    int pid;
    bool json;
};

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    struct options *options = state->input;
    if (key != OPTION_JSON) return target_parse_pid(key, arg, state, &options->pid);
    options->json = true;
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"json", OPTION_JSON, .doc = "List every thread, as JSON"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "PID",
    .doc = "Show what each thread of process PID waits for, and its stack. The process runs on.",
};

int cmd_stacks(int argc, char **argv) {
    struct options options = {0};
    argp_parse(&ARGP, argc, argv, 0, NULL, &options);
    target_open(options.pid);
    struct threads threads = stacks_read();
    if (options.json) {
        stacks_print_json(&threads, stdout);
    } else {
        printf("process %d: %zu thread%s\n", options.pid, threads.count,
               threads.count == 1 ? "" : "s");
        stacks_print_cycles(&threads, stdout);
        stacks_print(&threads, stdout);
    }
    threads_free(&threads);
    return EXIT_SUCCESS;
}
