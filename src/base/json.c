/* The JSON of abele/binding.h and base/json.h, on Jansson. */
#include "base/json.h"

#include "base/error.h"
#include "base/text.h"

#include <abele/binding.h>
#include <string.h>

json_t *ab_json_text(const char *text)
{
    char *valid = ab_valid_utf8(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

/* Takes over `value`. */
static char *text_of(json_t *value)
{
    const size_t length = json_dumpb(value, NULL, 0, JSON_ENCODE_ANY);
    char *text = AB_NEW(char, length + 1);
    json_dumpb(value, text, length, JSON_ENCODE_ANY);
    json_decref(value);
    return text;
}

char *abele_json_quote(const char *text)
{
    if (!ab_given(text))
        return NULL;
    json_t *string = json_string(text);
    return string ? text_of(string)
                  : ab_fail(ABELE_ERROR_ARGUMENT, "JSON text must be UTF-8, and '%s' is not", text);
}

char *abele_json_number(double number)
{
    json_t *real = json_real(number);
    return text_of(real ? real : json_null());
}

/* Drops each member that is null, turns the others into strings, and adds their lengths to `*bytes`. */
static bool stringify_members(json_t *object, size_t *bytes)
{
    for (void *member = json_object_iter(object), *next; member; member = next) {
        next = json_object_iter_next(object, member);
        const char *key = json_object_iter_key(member);
        json_t *value = json_object_iter_value(member);
        if (json_is_null(value)) {
            json_object_del(object, key);
            continue;
        }
        if (json_is_number(value) || json_is_boolean(value)) {
            char *text = text_of(json_incref(value));
            value = json_string(text);
            free(text);
            json_object_iter_set_new(object, member, value);
        }
        if (!json_is_string(value))
            return ab_fail(ABELE_ERROR_OPTION, "option '%s' must be a string, a number or a boolean", key);
        *bytes += strlen(key) + json_string_length(value) + 2;
    }
    return true;
}

/* One allocation: the array, followed by `text_bytes` of keys and values. */
static abele_option *pack_members(json_t *object, size_t text_bytes)
{
    const size_t count = json_object_size(object);
    abele_option *options = ab_alloc(1, count * sizeof *options + text_bytes);
    abele_option *option = options;
    char *text = (char *)(options + count);
    for (void *member = json_object_iter(object); member;
         member = json_object_iter_next(object, member), option++) {
        option->key = text;
        text = stpcpy(text, json_object_iter_key(member)) + 1;
        option->value = text;
        text = stpcpy(text, json_string_value(json_object_iter_value(member))) + 1;
    }
    return options;
}

ptrdiff_t abele_json_read_options(const char *json, abele_option **options)
{
    if (!ab_given(json) || !ab_given(options))
        return -1;
    json_error_t error;
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const size_t marked = strlen(byte_order_mark);
    json_t *object = json_loads(json + (strncmp(json, byte_order_mark, marked) == 0 ? marked : 0), 0, &error);
    ptrdiff_t count = -1;
    size_t text_bytes = 0;
    if (!object) {
        abele_error_raise(ABELE_ERROR_OPTION, "options are not JSON: line %d, column %d: %s", error.line,
                          error.column, error.text);
    } else if (!json_is_object(object)) {
        abele_error_raise(ABELE_ERROR_OPTION, "options must be a JSON object, such as {\"key\": \"value\"}");
    } else if (stringify_members(object, &text_bytes)) {
        *options = pack_members(object, text_bytes);
        count = (ptrdiff_t)json_object_size(object);
    }
    json_decref(object);
    return count;
}
