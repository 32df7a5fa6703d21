/* weft run: sets the environment and execs, so pid, signals and exit status are the program's. */
#include "cli/commands.h"
#include "cli/fail.h"
#include "cli/number.h"
#include "cli/preload.h"
#include "cli/program.h"
#include "shim/start/value.h"

#include <error.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPTION_STRICT = 256, OPTION_SHAKE, OPTION_STATS, OPTION_TRACE };

/* Short enough to type again. */
static uint64_t random_seed(void) {
    uint32_t seed;
    fail_if_negative(getrandom(&seed, sizeof seed, 0), "draw a seed");
    return seed;
}

static void set_shake(struct argp_state *state, const char *given) {
    char *seed = format("%" PRIu64, given ? number_whole(state, "--shake", given, 0, UINT64_MAX)
                                          : random_seed());
    set_variable("WEFT_SHAKE", seed);
    free(seed);
}

/* A bad path should not come to light only when the program ends. The library would take a name
 * such as "off" for a switch, so a relative path gets a dot. */
static void set_output(const char *variable, const char *path) {
    bool existed = access(path, F_OK) == 0;
    struct stat file;
    if (existed && stat(path, &file) == 0 && S_ISDIR(file.st_mode))
        fail(EXIT_OWN_FAILURE, EISDIR, "cannot write '%s'", path);
    /* A descriptor may be open on something that this user could not open again. */
    bool is_open = existed && (!strncmp(path, "/dev/", 5) || !strncmp(path, "/proc/", 6)) &&
                   lstat(path, &file) == 0 && S_ISLNK(file.st_mode);
    int fd = is_open   ? 0
             : existed ? access(path, W_OK)
                       : open(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0) fail(EXIT_OWN_FAILURE, errno, "cannot write '%s'", path);
    if (!existed) close(fd), unlink(path);
    char *value = format("%s%s", *path == '/' ? "" : "./", path);
    set_variable(variable, value);
    free(value);
}

static error_t parse_option(int key, char *arg, struct argp_state *state) {
    switch (key) {
    case OPTION_STRICT: set_variable("WEFT_STRICT", "1"); break;
    case OPTION_SHAKE: set_shake(state, arg); break;
    case OPTION_STATS: arg ? set_output("WEFT_STATS", arg) : set_variable("WEFT_STATS", "1"); break;
    case OPTION_TRACE: set_output("WEFT_TRACE", arg); break;
    default: return program_parse_command(key, state, state->input);
    }
    return 0;
}

static const struct argp ARGP = {
    .options =
        (const struct argp_option[]){
            {"strict", OPTION_STRICT, .doc = "Fail rather than fall back to native threads"},
            {"shake", OPTION_SHAKE, "SEED", OPTION_ARG_OPTIONAL,
             .doc = "Schedule at random, to bring out races"},
            {"stats", OPTION_STATS, "FILE", OPTION_ARG_OPTIONAL,
             .doc = "At exit, print the scheduler's statistics, or write them to FILE as JSON"},
            {"trace", OPTION_TRACE, "FILE", .doc = "At exit, write a timeline that Perfetto opens"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[--] PROGRAM [ARG...]",
    .doc = "Run PROGRAM with its threads on weft. The exit status is PROGRAM's.",
    .children = PRELOAD_OPTIONS,
};

int cmd_run(int argc, char **argv) {
    char **command;
    argp_parse(&ARGP, argc, argv, ARGP_IN_ORDER, NULL, &command);
    char *library = preload_library();

    struct obstacle obstacle = program_obstacle(command[0]);
    if (wf_value_is_strict(getenv("WEFT_STRICT"))) program_refuse(obstacle);
    if (obstacle.reason) error(0, 0, "%s, so it runs on native threads", obstacle.reason);

    /* A static launcher still passes the preload on to its children. */
    preload_set(obstacle.foreign ? NULL : library);
    execvp(command[0], command);
    program_failed_to_start(command[0], errno);
}
