#include "shim/rewrite/function.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <sys/auxv.h>

enum { FUNCTIONS = 20, SPACING = 64, LENGTH = 40, CODE_AT = 100000 };

struct frames {
    uint8_t header[4];
    int32_t pointer, count;
    int32_t entries[FUNCTIONS][2];
    int32_t descriptions[FUNCTIONS][4];
};

static struct wf_extent readable;

static struct frames *make_frames(void) {
    uint8_t *end = fenced_pages(WF_PAGE) + WF_PAGE;
    struct frames *f = (struct frames *)end - 1;
    readable = (struct wf_extent){(uintptr_t)end - WF_PAGE, (uintptr_t)end};
    *f = (struct frames){.header = {1, 0x1b, 0x03, 0x3b}, .count = FUNCTIONS};
    for (int i = 0; i < FUNCTIONS; i++) {
        f->entries[i][0] = CODE_AT + i * SPACING;
        f->entries[i][1] = (int32_t)((char *)f->descriptions[i] - (char *)f);
        f->descriptions[i][2] = f->entries[i][0] - f->entries[i][1] - 8;
        f->descriptions[i][3] = LENGTH;
    }
    return f;
}

START_TEST(table_gives_the_enclosing_function) {
    struct frames *f = make_frames();
    for (long at = -10; at < FUNCTIONS * SPACING + 100; at++) {
        uintptr_t site = (uintptr_t)f + CODE_AT + at;
        struct wf_extent function;
        bool inside = at >= 0 && at < FUNCTIONS * SPACING && at % SPACING <= LENGTH;
        REQUIRE(wf_function_in_table((uint8_t *)f, readable, site, &function) == inside);
        REQUIRE(!inside || function.start == site - at % SPACING);
    }
}

START_TEST(damaged_table_is_read_within_bounds) {
    struct frames *f = make_frames(), sound = *f;
    for (long step = 0; step < rounds(300000); step++) {
        *f = sound;
        for (uint32_t n = random_below(20); n--;)
            ((uint8_t *)f)[random_below(sizeof *f)] = (uint8_t)random_bits();
        uintptr_t site = (uintptr_t)f + CODE_AT + random_below(FUNCTIONS * SPACING);
        uintptr_t table = step % 16 ? (uintptr_t)f : readable.end - 4UL * random_below(4);
        struct wf_extent function;
        if (wf_function_in_table((uint8_t *)table, readable, site, &function))
            REQUIRE(function.start <= site && site < function.end);
    }
}

START_TEST(only_the_text_of_loaded_files_is_code) {
    struct wf_extent code;
    uintptr_t functions[] = {(uintptr_t)dlsym(RTLD_DEFAULT, "getppid"), (uintptr_t)make_frames};
    for (size_t i = 0; i < wf_count(functions); i++) {
        ck_assert(wf_code_around(functions[i] + 5, &code));
        ck_assert_uint_eq(code.start, functions[i]);
    }
    ck_assert(!wf_code_around((uintptr_t)&readable, &code));
    ck_assert(!wf_code_around((uintptr_t)fenced_pages(WF_PAGE), &code));
    ck_assert(!wf_code_around(getauxval(AT_SYSINFO_EHDR) + WF_PAGE, &code));
}

void function_tests(TCase *tests) {
    tcase_add_test(tests, table_gives_the_enclosing_function);
    tcase_add_test(tests, damaged_table_is_read_within_bounds);
    tcase_add_test(tests, only_the_text_of_loaded_files_is_code);
}
