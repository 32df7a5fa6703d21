#include "runtime/base/text.h"

#include <dirent.h>
#include <fcntl.h>

struct output {
    char *at, *end;
};

static void put(struct output *out, char byte) {
    if (out->at < out->end) *out->at++ = byte;
}

static void put_number(struct output *out, uint64_t value, unsigned base) {
    char digits[20];
    int count = 0;
    do digits[count++] = "0123456789abcdef"[value % base];
    while (value /= base);
    while (count) put(out, digits[--count]);
}

size_t wf_vformat(char *buffer, size_t size, const char *format, va_list arguments) {
    struct output out = {buffer, buffer + size - 1};
    for (; *format; format++) {
        if (*format != '%') {
            put(&out, *format);
            continue;
        }
        long limit = INT32_MAX;
        if (format[1] == '.') limit = va_arg(arguments, int), format += 2;
        bool wide = format[1] == 'l';
        format += 1 + wide;
        if (*format == 's') {
            for (const char *s = va_arg(arguments, const char *); limit-- && *s;) put(&out, *s++);
        } else if (*format == 'c') {
            put(&out, (char)va_arg(arguments, int));
        } else if (*format == 'd') {
            long value = wide ? va_arg(arguments, long) : va_arg(arguments, int);
            if (value < 0) put(&out, '-');
            put_number(&out, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
        } else {
            put_number(&out, wide ? va_arg(arguments, uint64_t) : va_arg(arguments, unsigned),
                       *format == 'x' ? 16 : 10);
        }
    }
    *out.at = '\0';
    return (size_t)(out.at - buffer);
}

size_t wf_format(char *buffer, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = wf_vformat(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}

const char *wf_after(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

bool wf_equal(const char *a, const char *b) {
    const char *rest = wf_after(a, b);
    return rest && !*rest;
}

const char *wf_find(const char *text, char byte) {
    while (*text && *text != byte) text++;
    return text;
}

const char *wf_parse(const char *text, unsigned base, uint64_t *value) {
    const char *at = text;
    for (*value = 0;; at++) {
        unsigned digit = *at >= 'a' ? *at - 'a' + 10U : *at <= '9' ? (unsigned)(*at - '0') : base;
        if (digit >= base) return at == text ? NULL : at;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return NULL;
    }
}

long wf_each_line(const char *path, void (*visit)(const char *line, void *argument),
                  void *argument) {
    long fd = wf_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return fd;
    char block[2048], line[1024];
    size_t length = 0;
    long got;
    while ((got = wf_sys(read, fd, block, sizeof block)) > 0) {
        for (long i = 0; i < got; i++) {
            if (block[i] == '\n') {
                line[length] = '\0';
                visit(line, argument);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = block[i];
            }
        }
    }
    wf_sys(close, fd);
    return got;
}

long wf_each_entry(const char *path, void (*visit)(const char *name, void *argument),
                   void *argument) {
    long folder = wf_sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), size;
    if (folder < 0) return folder;
    _Alignas(struct dirent64) char entries[1024];
    while ((size = wf_sys(getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (void *)(entries + at);
            if (entry->d_name[0] != '.') visit(entry->d_name, argument);
            at += entry->d_reclen;
        }
    }
    wf_sys(close, folder);
    return size;
}

struct field {
    const char *key;
    unsigned base;
    uint64_t value;
    bool found;
};

static void match_field(const char *line, void *argument) {
    struct field *field = argument;
    const char *rest = wf_after(line, field->key);
    if (!rest) return;
    while (*rest == ' ' || *rest == '\t') rest++;
    field->found = wf_parse(rest, field->base, &field->value);
}

bool wf_file_field(const char *path, const char *key, unsigned base, uint64_t *value) {
    struct field field = {key, base, 0, false};
    wf_each_line(path, match_field, &field);
    *value = field.value;
    return field.found;
}
