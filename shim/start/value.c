#include "shim/start/value.h"

#include "runtime/base/text.h"

static bool is_padding(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n' || byte == '"' ||
           byte == '\'';
}

bool wf_value_tidy(char value[WF_LONGEST_VALUE], const char *given) {
    if (!given) return false;
    const char *start = given, *end = wf_find(given, '\0');
    while (start < end && is_padding(*start)) start++;
    while (start < end && is_padding(end[-1])) end--;
    wf_format(value, WF_LONGEST_VALUE, "%.*s", (int)(end - start), start);
    if (end - start >= WF_LONGEST_VALUE) value[0] = '?'; /* cut short, it might pass */
    for (char *c = value; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c += 'a' - 'A';
    return start < end;
}

int wf_value_switch(const char *value) {
    static const char *const words[] = {"0", "1", "off", "on", "no", "yes", "false", "true"};
    for (size_t i = 0; i < wf_count(words); i++)
        if (wf_equal(value, words[i])) return (int)(i % 2);
    return -1;
}

bool wf_value_is_strict(const char *given) {
    char value[WF_LONGEST_VALUE];
    return wf_value_tidy(value, given) && wf_value_switch(value) != 0;
}
