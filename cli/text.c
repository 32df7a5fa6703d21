#include "cli/text.h"

#include "cli/fail.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_CHARACTER = 4 };

/* The length of the UTF-8 character at `text`, or 0 if there is none. jansson is the judge. */
static size_t character_length(const char *text) {
    if ((unsigned char)*text < 0x80) return 1;
    for (size_t length = 2; length <= strnlen(text, LONGEST_CHARACTER); length++) {
        json_t *valid = json_stringn(text, length);
        json_decref(valid);
        if (valid) return length;
    }
    return 0;
}

static bool is_control(const unsigned char *text) {
    return text[0] < ' ' || text[0] == 0x7f || (text[0] == 0xc2 && text[1] < 0xa0);
}

void text_print(const char *text, FILE *out) {
    while (*text) {
        size_t length = character_length(text);
        if (!length || is_control((const unsigned char *)text)) {
            fprintf(out, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (*text == '"' || *text == '\\') fputc('\\', out);
        text += fwrite(text, 1, length, out) ? length : strlen(text);
    }
}

json_t *text_to_json(const char *text) {
    static const char REPLACEMENT[] = "\xef\xbf\xbd";
    json_t *string = json_string(text);
    if (string || !text) return string;
    char *mended = allocate(strlen(text) + 1, sizeof REPLACEMENT), *end = mended;
    while (*text) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
        text += length ? length : 1;
    }
    string = json_string(mended);
    free(mended);
    return string;
}
