/* Options are pairs of strings. A rule says what a key's value may be, and reading gives that value a type.
 */
#include "base/option.h"

#include "base/error.h"
#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <strings.h>

bool ab_option_boolean(const char *text, bool *is_true)
{
    const bool says_true = strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    if (!says_true && strcasecmp(text, "false") != 0 && strcmp(text, "0") != 0)
        return false;
    *is_true = says_true;
    return true;
}

static bool read_boolean(const char *text, abele_option_value *value)
{
    bool is_true = false;
    const bool is_boolean = ab_option_boolean(text, &is_true);
    value->integer = is_true;
    return is_boolean;
}

static bool is_within(const abele_option_rule *rule, double number)
{
    return rule->least <= number && number <= rule->most;
}

/* A leading zero does not make a number octal. One that is too large becomes the largest. */
static bool read_integer(const abele_option_rule *rule, const char *text, abele_option_value *value)
{
    char *end;
    value->integer = strtoll(text, &end, strcasestr(text, "0x") ? 16 : 10);
    return end != text && !*end && is_within(rule, (double)value->integer);
}

/* The point is a full stop in every locale, and C's suffix for a float may follow. */
static bool read_real(const abele_option_rule *rule, const char *text, abele_option_value *value)
{
    char *end;
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    value->real = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && (!*end || strcasecmp(end, "f") == 0) && isfinite(value->real) &&
           is_within(rule, value->real);
}

static bool read_choice(const abele_option_rule *rule, const char *text, abele_option_value *value)
{
    for (const char *choice = rule->choices;; value->integer++) {
        const size_t length = strcspn(choice, "|");
        if (length == strlen(text) && strncmp(choice, text, length) == 0)
            return true;
        if (!choice[length])
            return false;
        choice += length + 1;
    }
}

static bool read_type(const abele_option_rule *rule, const char *text, abele_option_value *value)
{
    if (!read_choice(rule, text, value))
        return false;
    value->integer = ABELE_NO_TYPE;
    for (abele_type type = ABELE_BOOL; abele_type_size(type) > 0; type++)
        if (strcmp(text, abele_type_name(type)) == 0)
            value->integer = type;
    return true;
}

static ab_phrase range_phrase(const abele_option_rule *rule, const char *noun)
{
    if (isinf(rule->most))
        return isinf(rule->least) ? ab_phrase_of("%s", noun)
                                  : ab_phrase_of("%s of at least %.15g", noun, rule->least);
    return ab_phrase_of("%s from %.15g to %.15g", noun, rule->least, rule->most);
}

bool ab_option_refuse(const char *key, const char *variable, const char *text, const char *wanted)
{
    return ab_fail(ABELE_ERROR_OPTION, "%s must be %s, not '%s'",
                   variable ? variable : ab_phrase_of("option '%s'", key).text, wanted,
                   ab_plain_phrase(text).text);
}

bool ab_option_read(const abele_option_rule *rule, const char *variable, const char *text,
                    abele_option_value *value)
{
    *value = (abele_option_value){.text = text};
    const char *key = rule->key;
    switch (rule->kind) {
    case ABELE_OPTION_TEXT:
        return true;
    case ABELE_OPTION_BOOLEAN:
        return read_boolean(text, value) || ab_option_refuse(key, variable, text, "true or false");
    case ABELE_OPTION_INTEGER:
        return read_integer(rule, text, value) ||
               ab_option_refuse(key, variable, text, range_phrase(rule, "a whole number").text);
    case ABELE_OPTION_REAL:
        return read_real(rule, text, value) ||
               ab_option_refuse(key, variable, text, range_phrase(rule, "a number").text);
    case ABELE_OPTION_CHOICE:
    case ABELE_OPTION_TYPE:
        return ab_given(rule->choices) &&
               ((rule->kind == ABELE_OPTION_TYPE ? read_type : read_choice)(rule, text, value) ||
                ab_option_refuse(key, variable, text, ab_phrase_of("one of %s", rule->choices).text));
    }
    return ab_fail(ABELE_ERROR_ARGUMENT, "the rule for option '%s' is of no known kind", key);
}

static bool read_by_table(size_t rule_count, const abele_option_rule *rules, abele_option option,
                          abele_option_value *values)
{
    for (size_t r = 0; r < rule_count; r++)
        if (fnmatch(rules[r].key, option.key, 0) == 0) {
            abele_option_rule rule = rules[r];
            rule.key = option.key;
            return ab_option_read(&rule, NULL, option.value, &values[r]);
        }
    ab_suggestion suggestion = {.wanted = option.key};
    for (size_t r = 0; r < rule_count; r++)
        ab_suggestion_offer(&suggestion, rules[r].key);
    return ab_fail(ABELE_ERROR_OPTION, "Unrecognised option '%s'%s", ab_plain_phrase(option.key).text,
                   ab_suggestion_phrase(&suggestion).text);
}

bool abele_options_read(const char *owner, size_t rule_count, const abele_option_rule *rules, size_t count,
                        const abele_option *options, abele_option_value *values)
{
    if (!ab_given(owner) || (rule_count > 0 && (!ab_given(rules) || !ab_given(values))) ||
        (count > 0 && !ab_given(options)))
        return false;
    for (size_t r = 0; r < rule_count; r++) {
        if (!ab_given(rules[r].key))
            return false;
        values[r] = (abele_option_value){0};
    }
    const bool had_failed = ab_error_pending();
    for (size_t i = 0; i < count; i++)
        if (!ab_given(options[i].key) || !ab_given(options[i].value) ||
            !read_by_table(rule_count, rules, options[i], values)) {
            if (!had_failed)
                ab_error_prefix("%s", owner);
            return false;
        }
    return true;
}

char *ab_environment(const char *variable)
{
    const char *text = getenv(variable);
    if (!text)
        return NULL;
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return length > 0 ? ab_format("%.*s", (int)length, text) : NULL;
}

bool ab_option_word_set(const char *list, size_t count, const char *const *words, unsigned *set)
{
    *set = 0;
    for (list += strspn(list, ", "); *list; list += strspn(list, ", ")) {
        const size_t length = strcspn(list, ", ");
        unsigned found = 0;
        for (size_t w = 0; w < count; w++)
            found |= (unsigned)(strncmp(list, words[w], length) == 0 && !words[w][length]) << w;
        if (!found)
            return false;
        *set |= found;
        list += length;
    }
    return true;
}
