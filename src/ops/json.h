/* The JSON of poplin's parameters and plan constraints, in which any value may be written as a string. */
#ifndef AB_OPS_POPLIN_JSON_H
#define AB_OPS_POPLIN_JSON_H

#include <abele/binding.h>
#include <jansson.h>

/* Both fail with ABELE_ERROR_OPTION. The second gives the `integer` of an abele_option_value. */
json_t *ab_poplin_parse_object(const char *text);
bool ab_poplin_read_json(const abele_option_rule *rule, const json_t *json, int64_t *value);

/* Checks the text of the option `planConstraints`, which may be empty. */
bool ab_poplin_check_constraints(const char *text);

#endif
