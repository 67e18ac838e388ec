/* See json.h. Plan constraints steer an IPU's planner, and are only checked. */
#include "ops/poplin/json.h"

#include "base/option.h"
#include "ops/common.h"

#include <fnmatch.h>

json_t *ab_poplin_parse_object(const char *text)
{
    json_error_t error;
    json_t *root = json_loads(text, 0, &error);
    if (!root)
        return ab_fail(ABELE_ERROR_OPTION, "not JSON: %s, at line %d, column %d",
                       ab_plain_phrase(error.text).text, error.line, error.column);
    if (json_is_object(root))
        return root;
    json_decref(root);
    return ab_fail(ABELE_ERROR_OPTION, "the JSON must be an object");
}

bool ab_poplin_read_json(const abele_option_rule *rule, const json_t *json, int64_t *value)
{
    char *dumped = json_is_string(json) ? NULL : json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT);
    abele_option_value read = {0};
    const bool ok = ab_option_read(rule, NULL, dumped ? dumped : json_string_value(json), &read);
    free(dumped);
    *value = read.integer;
    return ok;
}

/* ---- Plan constraints ---- */

typedef enum constraint_kind { NUMBER, NUMBERS, FLAG, METHOD, OBJECT, ANYTHING } constraint_kind;

/* One member that an object may have. A list of them ends with a null pattern. */
typedef struct constraint {
    const char *pattern;
    constraint_kind kind;
    const struct constraint *members; /* of an object */
} constraint;

#define INDEX "[0-9]*"

static const constraint per_dimension[] = {{INDEX, NUMBER, NULL}, {0}};
static const constraint split[] = {{"@(parallel|serial)", NUMBER, NULL}, {0}};
static const constraint partition[] = {{"@(convGroup|batch)Split", NUMBER, NULL},
                                       {"@(field|kernel)Split", OBJECT, per_dimension},
                                       {"@(in|out)ChanSplit", OBJECT, split},
                                       {0}};
static const constraint transform[] = {
    {"swapOperands", FLAG, NULL},
    {"@(expandDims|outChanFlattenDims|combineConvGroupsFactor)", NUMBERS, NULL},
    {0}};
static const constraint level[] = {{"transform", OBJECT, transform}, {"partition", OBJECT, partition}, {0}};
static const constraint method[] = {{"type", METHOD, NULL},
                                    {"useLimitedVersion", FLAG, NULL},
                                    {"@(convUnits|convUnitChainsRequired|windowWidth)", NUMBER, NULL},
                                    {"*", ANYTHING, NULL},
                                    {0}};
static const constraint plan[] = {{"method", OBJECT, method},
                                  {"@(convGroups|inChans|partialChans)PerGroup", NUMBER, NULL},
                                  {INDEX, OBJECT, level},
                                  {0}};

static bool check_value(const char *path, constraint_kind kind, const json_t *json)
{
    const abele_option_rule rule = {path,
                                    kind == FLAG     ? ABELE_OPTION_BOOLEAN
                                    : kind == METHOD ? ABELE_OPTION_CHOICE
                                                     : ABELE_OPTION_INTEGER,
                                    "AMP|SLIC|HMAC|VMAC|OUTER_PRODUCT", 0, UINT32_MAX};
    int64_t value;
    return ab_poplin_read_json(&rule, json, &value);
}

static bool check(const char *path, const constraint *rule, json_t *json)
{
    /* That is how Boost's property trees write an empty list or object. */
    const bool is_empty = json_is_string(json) && json_string_length(json) == 0;
    if (rule->kind == ANYTHING || (is_empty && (rule->kind == NUMBERS || rule->kind == OBJECT)))
        return true;
    if (rule->kind == NUMBERS) {
        bool ok = json_is_array(json) || ab_fail(ABELE_ERROR_OPTION, "'%s' must be a list of numbers", path);
        for (size_t i = 0; ok && i < json_array_size(json); i++)
            ok = check_value(path, NUMBER, json_array_get(json, i));
        return ok;
    }
    if (rule->kind != OBJECT)
        return check_value(path, rule->kind, json);
    if (!json_is_object(json))
        return ab_fail(ABELE_ERROR_OPTION, "'%s' must be an object", path);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const ab_phrase key = ab_plain_phrase(json_object_iter_key(at));
        const constraint *member = rule->members;
        while (member->pattern && fnmatch(member->pattern, key.text, FNM_EXTMATCH) != 0)
            member++;
        if (!member->pattern)
            return ab_fail(ABELE_ERROR_OPTION, "'%s' has no member '%s'", path, key.text);
        if (!check(ab_phrase_of("%s.%s", path, key.text).text, member, json_object_iter_value(at)))
            return false;
    }
    return true;
}

bool ab_poplin_check_constraints(const char *text)
{
    if (!*text)
        return true;
    json_t *root = ab_poplin_parse_object(text);
    if (!root)
        ab_error_prefix("planConstraints");
    const bool ok = root && check("planConstraints", &(constraint){"", OBJECT, plan}, root);
    json_decref(root);
    return ok;
}
