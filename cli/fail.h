/* Ending the command with a message. The statuses are those of env(1) and the shell. */
#ifndef WEFT_CLI_FAIL_H
#define WEFT_CLI_FAIL_H

#include <stddef.h>

enum {
    EXIT_OWN_FAILURE = 125, /* the command itself failed, not the program that it runs */
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* code is an errno value to explain, or 0. */
_Noreturn void fail(int status, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns result, unless it is negative. */
long fail_if_negative(long result, const char *action);

/* asprintf that aborts when memory runs out. */
char *format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* calloc, likewise. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Makes room for one more item in an array that only this function has grown. */
void *make_room(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
