/* What writers of JSON share. */
#ifndef AB_BASE_JSON_H
#define AB_BASE_JSON_H

#include <jansson.h>

/* A user's text as a JSON string. Bytes that are not UTF-8 become question marks. */
json_t *ab_json_text(const char *text);

#endif
