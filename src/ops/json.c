/* See json.h. */
#include "ops/json.h"

#include "base/option.h"
#include "ops/common.h"

#include <fnmatch.h>

json_t *ab_parse_json_object(const char *text)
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

bool ab_read_json_value(const abele_option_rule *rule, const json_t *json, int64_t *value)
{
    char *dumped = json_is_string(json) ? NULL : json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT);
    abele_option_value read = {0};
    const bool ok = ab_option_read(rule, NULL, dumped ? dumped : json_string_value(json), &read);
    free(dumped);
    *value = read.integer;
    return ok;
}

/* ---- Plan constraints ---- */

static bool check_value(const char *path, const ab_constraint *member, const json_t *json)
{
    const abele_option_rule rule = {path,
                                    member->kind == AB_JSON_FLAG     ? ABELE_OPTION_BOOLEAN
                                    : member->kind == AB_JSON_CHOICE ? ABELE_OPTION_CHOICE
                                                                     : ABELE_OPTION_INTEGER,
                                    member->choices, member->kind == AB_JSON_COUNT, UINT32_MAX};
    int64_t value;
    return ab_read_json_value(&rule, json, &value);
}

static bool refuse_key(const char *path, const char *key, const ab_constraint *members)
{
    ab_phrase patterns = ab_phrase_of("'%s'", members->pattern);
    for (const ab_constraint *member = members + 1; member->pattern; member++)
        patterns = ab_phrase_of("%s or '%s'", patterns.text, member->pattern);
    return ab_fail(ABELE_ERROR_OPTION, "'%s' has no member '%s'; its keys must match %s", path, key,
                   patterns.text);
}

static bool check(const char *path, const ab_constraint *rule, json_t *json)
{
    /* That is how Boost's property trees write an empty list or object. */
    const bool is_empty = json_is_string(json) && json_string_length(json) == 0;
    if (rule->kind == AB_JSON_ANYTHING ||
        (is_empty && (rule->kind == AB_JSON_NUMBERS || rule->kind == AB_JSON_OBJECT)))
        return true;
    if (rule->kind == AB_JSON_NUMBERS) {
        bool ok = json_is_array(json) || ab_fail(ABELE_ERROR_OPTION, "'%s' must be a list of numbers", path);
        for (size_t i = 0; ok && i < json_array_size(json); i++)
            ok = check_value(path, rule, json_array_get(json, i));
        return ok;
    }
    if (rule->kind != AB_JSON_OBJECT)
        return check_value(path, rule, json);
    if (!json_is_object(json))
        return ab_fail(ABELE_ERROR_OPTION, "'%s' must be an object", path);
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const ab_phrase key = ab_plain_phrase(json_object_iter_key(at));
        const ab_constraint *member = rule->members;
        while (member->pattern && fnmatch(member->pattern, key.text, FNM_EXTMATCH) != 0)
            member++;
        if (!member->pattern)
            return refuse_key(path, key.text, rule->members);
        if (!check(ab_phrase_of("%s.%s", path, key.text).text, member, json_object_iter_value(at)))
            return false;
    }
    return true;
}

bool ab_check_constraints(const char *call, const ab_constraint *members, const char *text)
{
    if (!text || !*text)
        return true;
    json_t *root = ab_parse_json_object(text);
    if (!root)
        ab_error_prefix("planConstraints");
    const bool ok =
        root && check("planConstraints", &(ab_constraint){"", AB_JSON_OBJECT, .members = members}, root);
    json_decref(root);
    if (!ok)
        ab_error_prefix("%s", call);
    return ok;
}
