/* The little JSON that a binding needs for options and reports. Free each result with abele_free. */
#ifndef ABELE_JSON_H
#define ABELE_JSON_H

#include <abele/executable.h>

ABELE_BEGIN_DECLARATIONS

/* Reads an object whose members are strings, numbers or booleans, and returns how many there are. Their text
 * is freed with the array. Anything else fails with ABELE_ERROR_OPTION. */
ABELE_API ptrdiff_t abele_json_read_options(const char *json, abele_option **options);

/* `text`, which must be UTF-8, as a JSON string. */
ABELE_API ABELE_MUST_USE char *abele_json_quote(const char *text);

/* A JSON number in any locale, or "null" for one that is not finite. */
ABELE_API ABELE_MUST_USE char *abele_json_number(double number);

ABELE_END_DECLARATIONS

#endif
