/* What the applications' --json reports share. */
#ifndef APP_JSON_OUTPUT_H
#define APP_JSON_OUTPUT_H

#include <jansson.h>

/* A user's text, such as a file's name, as a string; NULL for NULL. If it is not UTF-8, as JSON must be, its
 * bytes beyond ASCII become '?'. */
json_t *text_json(const char *text);

/* Prints `report` to stdout, and releases it. */
void print_json(json_t *report);

#endif
