#include "cli/fail.h"

#include <errno.h>
#include <error.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char *format_list(const char *format, va_list arguments) {
    char *text;
    if (vasprintf(&text, format, arguments) < 0) abort();
    return text;
}

void fail(int status, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error(0, code, "%s", format_list(format, arguments));
    va_end(arguments);
    exit(status);
}

long fail_if_negative(long result, const char *action) {
    if (result < 0) fail(EXIT_OWN_FAILURE, errno, "cannot %s", action);
    return result;
}

char *format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    return text;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) abort();
    return memory;
}

void *make_room(void *array, size_t count, size_t size) {
    if (count & (count - 1)) return array; /* it is full at each power of two */
    array = reallocarray(array, count ? 2 * count : 1, size);
    if (!array) abort();
    return array;
}
