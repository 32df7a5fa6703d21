#include "shim/start/cpus.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <sched.h>
#include <sys/stat.h>

#define GROUPS "sys/fs/cgroup/"

static char root[] = "/tmp/weft-unit.XXXXXX";
static unsigned all_cpus;

static void enter_root(void) {
    cpu_set_t set;
    ck_assert(mkdtemp(root) && !chdir(root) && !sched_getaffinity(0, sizeof set, &set));
    all_cpus = (unsigned)CPU_COUNT(&set);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *walk) {
    (void)file, (void)type, (void)walk;
    return remove(path);
}

static void remove_root(void) {
    ck_assert_int_eq(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static void put(const char *path, const char *line) {
    char folder[100];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    remove(path);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fprintf(file, "%s\n", line) > 0 && !fclose(file));
}

static const struct {
    const char *groups, *files[2][2];
    unsigned cpus;
} examples[] = {
    {"0::/", {{GROUPS "cpu.max", "max 100000"}}, UINT32_MAX},
    {"0::/", {{GROUPS "cpu.max", "100000 100000"}}, 1},
    {"0::/", {{GROUPS "cpu.max", "1000 100000"}}, 1},
    {"0::/", {{GROUPS "cpu.max", "100001 100000"}}, 2},
    {"0::/", {{GROUPS "cpu.max", "100000 0"}}, UINT32_MAX},
    {"0::/a/b", {{GROUPS "a/b/cpu.max", "50000 100000"}}, 1},
    {"0::/a/b", {{GROUPS "a/b/cpu.max", "800000 100000"}, {GROUPS "a/cpu.max", "9 10"}}, 1},
    {"0::/a/b", {{GROUPS "a/c/cpu.max", "50000 100000"}}, UINT32_MAX},
    {"0::/seen/from/the/host", {{GROUPS "cpu.max", "50000 100000"}}, 1},
    {"3:memory:/\n2:cpuacct,cpu:/a",
     {{GROUPS "cpu/a/cpu.cfs_quota_us", "500"}, {GROUPS "cpu/a/cpu.cfs_period_us", "1000"}},
     1},
    {"2:cpu:/a",
     {{GROUPS "cpu/a/cpu.cfs_quota_us", "-1"}, {GROUPS "cpu/a/cpu.cfs_period_us", "1000"}},
     UINT32_MAX},
    {"2:cpuset:/a",
     {{GROUPS "cpu/a/cpu.cfs_quota_us", "500"}, {GROUPS "cpu/a/cpu.cfs_period_us", "1000"}},
     UINT32_MAX},
};

START_TEST(quota_caps_the_usable_cpus) {
    put("proc/self/cgroup", examples[_i].groups);
    for (int i = 0; i < 2 && examples[_i].files[i][0]; i++)
        put(examples[_i].files[i][0], examples[_i].files[i][1]);
    ck_assert_uint_eq(wf_usable_cpus(root), wf_min(examples[_i].cpus, all_cpus));
}

START_TEST(any_text_gives_a_possible_count) {
    static const char *const groups[] = {"0::", "\n0::/", "\n1:cpu:/", "/", "a", ":", ",", NULL};
    static const char *const quotas[] = {"max", " ", "0", "1", "18446744073709551615", "\n", NULL};
    for (long step = 0; step < rounds(500); step++) {
        char text[1500];
        random_text(text, step % 8 ? 40 : sizeof text, groups);
        put("proc/self/cgroup", text);
        random_text(text, 50, quotas);
        put(GROUPS "cpu.max", text);
        unsigned cpus = wf_usable_cpus(root);
        REQUIRE(cpus >= 1 && cpus <= all_cpus);
    }
}

void cpus_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, enter_root, remove_root);
    tcase_add_loop_test(tests, quota_caps_the_usable_cpus, 0, wf_count(examples));
    tcase_add_test(tests, any_text_gives_a_possible_count);
}
