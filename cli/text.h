/* Bytes from another program, such as thread names, made safe to show. */
#ifndef WEFT_CLI_TEXT_H
#define WEFT_CLI_TEXT_H

#include <jansson.h>
#include <stdio.h>

/* Control characters and bytes that are not UTF-8 become \xNN; quotes and backslashes are escaped.
 */
void text_print(const char *text, FILE *out);

/* Bytes that are not UTF-8 become U+FFFD. Null for null. */
json_t *text_to_json(const char *text);

#endif
