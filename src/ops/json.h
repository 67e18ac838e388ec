/* The JSON of PopLibs' parameters and plan constraints, in which any value may be written as a string. */
#ifndef AB_OPS_JSON_H
#define AB_OPS_JSON_H

#include <abele/binding.h>
#include <jansson.h>

/* Both fail with ABELE_ERROR_OPTION. The second gives the `integer` of an abele_option_value. */
json_t *ab_parse_json_object(const char *text);
bool ab_read_json_value(const abele_option_rule *rule, const json_t *json, int64_t *value);

typedef enum ab_constraint_kind {
    AB_JSON_NUMBER,
    AB_JSON_COUNT, /* a number other than 0 */
    AB_JSON_NUMBERS,
    AB_JSON_FLAG,
    AB_JSON_CHOICE,
    AB_JSON_OBJECT,
    AB_JSON_ANYTHING
} ab_constraint_kind;

/* One member that an object may have. A list of them ends with a null pattern. */
typedef struct ab_constraint {
    const char *pattern; /* of keys, for fnmatch with FNM_EXTMATCH */
    ab_constraint_kind kind;
    const struct ab_constraint *members; /* of an object */
    const char *choices;                 /* of a choice: "one|other" */
} ab_constraint;

/* Checks the option `planConstraints` of `call`, which may be NULL or empty. Constraints steer an IPU's
 * planner, so that is all that is done with them. */
bool ab_check_constraints(const char *call, const ab_constraint *members, const char *text);

#endif
