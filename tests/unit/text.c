#include "runtime/base/text.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>

static const char *const words[] = {"0", "9", "f", "1844674407370955161", "5", "6", " ", "-", NULL};

START_TEST(parse_agrees_with_strtoul) {
    for (long step = 0; step < rounds(200000); step++) {
        char text[28], digits[28] = {0};
        random_text(text, sizeof text, words);
        unsigned base = random_below(2) ? 10 : 16;
        size_t length = strspn(text, base == 10 ? "0123456789" : "0123456789abcdef");
        memcpy(digits, text, length);
        errno = 0;
        uint64_t expected = strtoul(digits, NULL, (int)base), value;
        bool valid = length && !errno;
        REQUIRE(wf_parse(text, base, &value) == (valid ? text + length : NULL));
        REQUIRE(!valid || value == expected);
    }
}

START_TEST(format_agrees_with_snprintf) {
    char *end = (char *)fenced_pages(WF_PAGE) + WF_PAGE;
    for (long step = 0; step < rounds(50000); step++) {
        char text[40], expected[200];
        random_text(text, sizeof text, words);
        size_t size = 1 + random_below(sizeof expected);
        long n = (long)(random_bits() << random_below(64));
        int limit = (int)random_below(50);
#define ARGUMENTS                                                                                  \
    "%d %ld %u %lu <%.*s> %x %lx %c%s", (int)n, n, (unsigned)n, n, limit, text, (unsigned)n, n,    \
        'c', text
        snprintf(expected, size, ARGUMENTS);
        REQUIRE(wf_format(end - size, size, ARGUMENTS) == strlen(expected));
        REQUIRE(strcmp(end - size, expected) == 0);
    }
}

static void expect_line(const char *line, void *cursor) {
    char **rest = cursor, *end = strchr(*rest, '\n');
    size_t length = strlen(line);
    REQUIRE(end && (long)length == wf_min(end - *rest, 1023) && !memcmp(line, *rest, length));
    *rest = end + 1;
}

START_TEST(lines_of_any_length_arrive_in_order) {
    char path[40], text[9000], key[700] = {0};
    memset(key, 'k', sizeof key - 1);
    int fd = memfd_create("lines", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    for (long step = 0; step < rounds(1000); step++) {
        random_text(text, sizeof text, (const char *const[]){"\n", key, "a: 1", NULL});
        REQUIRE(!ftruncate(fd, 0) && pwrite(fd, text, strlen(text), 0) >= 0);
        char *rest = text;
        REQUIRE(wf_each_line(path, expect_line, &rest) == 0 && !strchr(rest, '\n'));
    }
    ck_assert_int_eq(wf_each_line("/nonexistent", expect_line, NULL), -ENOENT);
}

START_TEST(fields_are_found_by_key) {
    uint64_t value;
    ck_assert(wf_file_field("/proc/self/status", "Pid:", 10, &value));
    ck_assert_int_eq(value, getpid());
    ck_assert(!wf_file_field("/proc/self/status", "Missing:", 10, &value));
}

void text_tests(TCase *tests) {
    tcase_add_test(tests, parse_agrees_with_strtoul);
    tcase_add_test(tests, format_agrees_with_snprintf);
    tcase_add_test(tests, lines_of_any_length_arrive_in_order);
    tcase_add_test(tests, fields_are_found_by_key);
}
