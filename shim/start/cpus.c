#include "shim/start/cpus.h"

#include "runtime/base/text.h"
#include "runtime/core/state.h"

#define PATH_SIZE 1200
#define AFFINITY_WORDS 128

struct search {
    const char *root;
    uint64_t cpus;
};

struct quota {
    uint64_t numbers[2]; /* the time allowed, and the period */
    int count;
};

static void read_numbers(const char *line, void *argument) {
    struct quota *quota = argument;
    while (quota->count < 2 && (line = wf_parse(line, 10, &quota->numbers[quota->count]))) {
        quota->count++;
        line += *line == ' ';
    }
}

/* An unlimited quota is "max" or -1, and so yields fewer than two numbers. */
static void apply_quota(struct search *search, bool unified, const char *group, int length) {
    static const char *const files[2][2] = {{"cpu.cfs_quota_us", "cpu.cfs_period_us"}, {"cpu.max"}};
    struct quota quota = {0};
    for (int i = 0; i < 2 && files[unified][i]; i++) {
        char path[PATH_SIZE];
        wf_format(path, sizeof path, "%s/sys/fs/cgroup%s%.*s/%s", search->root,
                  unified ? "" : "/cpu", length, group, files[unified][i]);
        wf_each_line(path, read_numbers, &quota);
    }
    if (quota.count < 2 || !quota.numbers[1]) return;
    uint64_t cpus = (quota.numbers[0] + quota.numbers[1] - 1) / quota.numbers[1];
    if (cpus < search->cpus) search->cpus = cpus;
}

static bool lists_cpu(const char *controllers) {
    for (const char *at = controllers; *at && *at != ':'; at++) {
        const char *rest = at == controllers || at[-1] == ',' ? wf_after(at, "cpu") : NULL;
        if (rest && (*rest == ',' || *rest == ':')) return true;
    }
    return false;
}

/* A line of /proc/self/cgroup is number:controllers:path. Every ancestor's quota applies too. */
static void visit_group(const char *line, void *search) {
    const char *controllers = wf_find(line, ':');
    if (!*controllers++) return;
    const char *group = wf_find(controllers, ':');
    bool unified = group == controllers;
    if (!*group++ || (!unified && !lists_cpu(controllers))) return;
    for (const char *end = group;; end++) {
        if (*end == '/' || (!*end && end[-1] != '/'))
            apply_quota(search, unified, group, (int)(end - group));
        if (!*end) return;
    }
}

unsigned wf_usable_cpus(const char *root) {
    uint64_t allowed[AFFINITY_WORDS] = {0};
    wf_sys(sched_getaffinity, 0, sizeof allowed, allowed);
    struct search search = {root, 0};
    for (int i = 0; i < AFFINITY_WORDS; i++)
        for (uint64_t word = allowed[i]; word; word &= word - 1) search.cpus++;
    char path[PATH_SIZE];
    wf_format(path, sizeof path, "%s/proc/self/cgroup", root);
    wf_each_line(path, visit_group, &search);
    return (unsigned)wf_max(1, wf_min((int64_t)search.cpus, WF_MAX_PROCS));
}
