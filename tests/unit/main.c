/* Runs the unit tests. CK_RUN_CASE names one group; TEST_SEED and TEST_SCALE vary the input of the
 * property tests and its amount. */
#include "tests/unit/unit.h"

#include <sys/mman.h>

static uint64_t state;
static long scale;

uint64_t random_bits(void) {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return bits ^ bits >> 32;
}

long rounds(long quick) {
    return quick * scale;
}

void random_text(char *text, size_t size, const char *const *words) {
    size_t count = 1, length = 0;
    while (words[count]) count++;
    for (size_t wanted = random_below(size); length < wanted;) {
        const char *word = words[random_below(count)];
        if (!random_below(16)) text[length++] = (char)(1 + random_below(255));
        while (*word && length < wanted) text[length++] = *word++;
    }
    text[length] = '\0';
}

uint8_t *fenced_pages(size_t size) {
    uint8_t *pages = mmap(NULL, size + 2 * WF_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(pages, MAP_FAILED);
    ck_assert_int_eq(mprotect(pages + WF_PAGE, size, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    return pages + WF_PAGE;
}

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 1;
}

int main(void) {
    static const struct {
        const char *name;
        void (*add)(TCase *);
    } groups[] = {{"clock", clock_tests},       {"lock", lock_tests},   {"cpus", cpus_tests},
                  {"function", function_tests}, {"heap", heap_tests},   {"plan", plan_tests},
                  {"runq", runq_tests},         {"stack", stack_tests}, {"text", text_tests},
                  {"wait", wait_tests}};
    state = (uint64_t)setting("TEST_SEED");
    scale = wf_max(1, setting("TEST_SCALE"));
    printf("seed %lu\n", state);
    fflush(stdout);
    Suite *suite = suite_create("weft");
    for (size_t i = 0; i < wf_count(groups); i++) {
        TCase *tests = tcase_create(groups[i].name);
        tcase_set_timeout(tests, 30.0 * (double)scale);
        groups[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner), run = srunner_ntests_run(runner);
    srunner_free(runner);
    printf("%d passed, %d failed\n", run - failed, failed);
    return failed || !run;
}
