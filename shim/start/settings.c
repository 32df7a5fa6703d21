/* This runs before libc's own initialisation, so it cannot use getenv or the locale. */
#include "shim/start/settings.h"

#include "runtime/base/report.h"
#include "runtime/base/text.h"
#include "runtime/core/state.h"
#include "shim/observe/command.h"
#include "shim/observe/observe.h"
#include "shim/start/value.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

struct wf_settings wf_settings;

struct variable {
    const char *name, *given;
    char value[WF_LONGEST_VALUE]; /* tidied */
};

static bool any_bad;

static char **entry_of(char **environment, const char *name) {
    for (; environment && *environment; environment++) {
        const char *rest = wf_after(*environment, name);
        if (rest && *rest == '=') return environment;
    }
    return NULL;
}

static const char *look_up(char **environment, const char *name) {
    char **entry = entry_of(environment, name);
    return entry ? wf_find(*entry, '=') + 1 : NULL;
}

/* False if it is not set, or empty. */
static bool find(struct variable *variable, char **environment, const char *name) {
    variable->name = name;
    variable->given = look_up(environment, name);
    return wf_value_tidy(variable->value, variable->given);
}

static void reject(const struct variable *variable, const char *accepted) {
    wf_report("%s=%.*s is not valid: it takes %s", variable->name, WF_LONGEST_VALUE,
              variable->given, accepted);
    any_bad = true;
}

static bool read_number(const struct variable *variable, uint64_t *number) {
    const char *end = wf_parse(variable->value + (variable->value[0] == '+'), 10, number);
    return end && !*end;
}

static int read_switch(const struct variable *variable) {
    return wf_value_switch(variable->value);
}

static void read_shake(const struct variable *variable) {
    wf_settings.shake = read_number(variable, &wf_settings.seed);
    if (wf_settings.shake || !read_switch(variable)) return;
    wf_settings.shake = read_switch(variable) > 0 || wf_equal(variable->value, "random");
    wf_settings.seed = wf_cycles() & UINT32_MAX;
    if (!wf_settings.shake) reject(variable, "a whole number as the seed, random or off");
}

static void read_deadlock(const struct variable *variable) {
    if (wf_equal(variable->value, "abort"))
        wf_observe.on_deadlock = WF_DEADLOCK_ABORT;
    else if (wf_equal(variable->value, "report") || read_switch(variable) > 0)
        wf_observe.on_deadlock = WF_DEADLOCK_REPORT;
    else if (!read_switch(variable))
        wf_observe.on_deadlock = WF_DEADLOCK_OFF;
    else
        reject(variable, "report, abort or off");
}

#define CLAIM_SIZE (PATH_MAX - 16) /* leaves room for a child's pid */
#define MOST_LINKS 8

/* The descriptor that `path` leads to, or -1. However it is spelt, such a path ends at a link that
 * has the descriptor's number for its name. */
static int descriptor_behind(const char *path, struct stat *file) {
    char link[PATH_MAX], target[PATH_MAX];
    if (wf_sys(stat, path, file)) return -1;
    wf_format(link, sizeof link, "%s", path);
    for (int links = 0; links < MOST_LINKS; links++) {
        long length = wf_sys(readlink, link, target, sizeof target);
        if (length <= 0) break;
        char *name = (char *)wf_find(link, '\0');
        while (name > link && name[-1] != '/') name--;
        uint64_t fd;
        struct stat open = {0};
        const char *end = wf_parse(name, 10, &fd);
        if (end && !*end && fd <= INT_MAX && !wf_sys(fstat, fd, &open) &&
            open.st_dev == file->st_dev && open.st_ino == file->st_ino)
            return (int)fd;
        if (target[0] == '/') name = link;
        wf_format(name, sizeof link - (size_t)(name - link), "%.*s", (int)length, target);
    }
    return -1;
}

/* Writes `path` in a form that means the same in every process and folder. Returns its length. */
static size_t pin_down(char *to, size_t size, const char *path) {
    struct stat file = {0};
    int fd = *path ? descriptor_behind(path, &file) : -1;
    if (fd >= 0)
        return wf_format(to, size, "%c%d:%lu:%lu", WF_DESCRIPTOR_MARK, fd, file.st_dev,
                         file.st_ino);
    size_t length = *path && *path != '/' ? (size_t)wf_max(wf_sys(getcwd, to, size - 1), 0) : 0;
    if (length) to[length - 1] = '/';
    return length + wf_format(to + length, size - length, "%s", path);
}

/* The first process rewrites the variable as @PID:PATH, with its own pid and an absolute path. Its
 * descendants then know that they are not the first, and where it was. `claim` holds the entry. */
static void read_output(struct wf_output *output, char **environment, const char *name, char *claim,
                        bool may_print) {
    struct variable variable;
    if (!find(&variable, environment, name) || !read_switch(&variable)) return;
    uint64_t pid = 0;
    const char *colon = variable.given[0] == '@' ? wf_parse(variable.given + 1, 10, &pid) : NULL;
    bool claimed = colon && *colon == ':', prints = read_switch(&variable) > 0;
    if (prints && !may_print) {
        reject(&variable, "the name of a file");
        return;
    }
    const char *path = claimed ? colon + 1 : prints ? "" : variable.given;
    if (!claimed) pid = (uint64_t)wf_sys(getpid);
    size_t start = wf_format(claim, CLAIM_SIZE, "%s=@%lu:", name, pid), room = CLAIM_SIZE - start;
    size_t length = claimed && *path == WF_DESCRIPTOR_MARK
                        ? wf_format(claim + start, room, "%s", path)
                        : pin_down(claim + start, room, path);
    if (length >= room - 1) {
        reject(&variable, "a shorter path");
        return;
    }
    *entry_of(environment, name) = claim;
    *output = (struct wf_output){claim + start, (int)pid};
}

static bool contains(const char *text, const char *part) {
    for (; text && *text; text++)
        if (wf_after(text, part)) return true;
    return false;
}

void wf_settings_read(char **environment) {
    wf_observe.privileged = getauxval(AT_SECURE);
    if (wf_observe.privileged) return;
    wf_settings.under_valgrind = contains(look_up(environment, "LD_PRELOAD"), "/vgpreload_core-");
    struct variable variable;
    if (find(&variable, environment, "WEFT_STRICT")) {
        wf_settings.strict = wf_value_is_strict(variable.given);
        if (read_switch(&variable) < 0) reject(&variable, "1 or 0");
    }
    uint64_t procs;
    if (find(&variable, environment, "WEFT_PROCS")) {
        if (read_number(&variable, &procs) && procs >= 1 && procs <= WF_MAX_PROCS)
            wf_settings.procs = (unsigned)procs;
        else
            reject(&variable, "a whole number from 1 to 1024");
    }
    if (find(&variable, environment, "WEFT_SHAKE")) read_shake(&variable);
    if (find(&variable, environment, "WEFT_DEADLOCK")) read_deadlock(&variable);
    static char stats_claim[CLAIM_SIZE], trace_claim[CLAIM_SIZE];
    read_output(&wf_observe.stats, environment, "WEFT_STATS", stats_claim, true);
    read_output(&wf_observe.trace, environment, "WEFT_TRACE", trace_claim, false);
    if (any_bad && wf_settings.strict) wf_sys(exit_group, WF_EXIT_STRICT);
}
