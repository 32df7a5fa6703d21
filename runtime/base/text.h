/* Text handling for code that may not call libc. */
#ifndef WF_BASE_TEXT_H
#define WF_BASE_TEXT_H

#include "runtime/base/base.h"

#include <stdarg.h>

/* Like snprintf, for %s, %.*s, %c, %d, %u, %x and their l forms. Returns the length stored. */
size_t wf_format(char *buffer, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
size_t wf_vformat(char *buffer, size_t size, const char *format, va_list arguments);

/* The rest of `text` if it starts with `prefix`, else NULL. */
const char *wf_after(const char *text, const char *prefix);

bool wf_equal(const char *a, const char *b);

/* The first `byte` in `text`, or its terminator. */
const char *wf_find(const char *text, char byte);

/* Reads a number in base 10 or 16. Returns its end, or NULL if there is none or it overflows. */
const char *wf_parse(const char *text, unsigned base, uint64_t *value);

/* Calls visit(line, argument) for each line of a file, without the newline and cut to 1,023
 * bytes. Returns 0 or -errno. */
long wf_each_line(const char *path, void (*visit)(const char *line, void *argument),
                  void *argument);

/* Calls visit(name, argument) for each entry of a folder that does not start with a dot. Returns 0
 * or -errno. */
long wf_each_entry(const char *path, void (*visit)(const char *name, void *argument),
                   void *argument);

/* The number after `key` in a file such as /proc/self/status. False if it is not there. */
bool wf_file_field(const char *path, const char *key, unsigned base, uint64_t *value);

#endif
