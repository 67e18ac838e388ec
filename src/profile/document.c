#include "profile/document.h"

#include "profile/analysis.h"
#include "profile/words.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

abele_profile *ab_profile_of(json_t *root)
{
    return ab_duplicate(&(abele_profile){root}, sizeof(abele_profile));
}

json_t *ab_count(double number)
{
    return json_integer((json_int_t)round(fmin(fmax(number, 0), AB_LARGEST_COUNT)));
}

void ab_append_count(json_t *list, double number)
{
    json_array_append_new(list, ab_count(number));
}

json_t *ab_index(size_t index)
{
    return index == AB_ABSENT ? json_null() : ab_count((double)index);
}

json_t *ab_name(const char *name)
{
    return ab_json_text(ab_short_name(name).text);
}

json_t *ab_object(size_t count, const ab_member *members)
{
    json_t *object = json_object();
    for (size_t m = 0; m < count; m++)
        json_object_set_new_nocheck(object, members[m].key, members[m].value);
    return object;
}

json_t *ab_find(const json_t *from, const char *path)
{
    while (from && *path) {
        const size_t length = strcspn(path, "/");
        if (json_is_array(from)) {
            char *end;
            const size_t index = strtoul(path, &end, 10);
            from = isdigit((unsigned char)*path) && end == path + length ? json_array_get(from, index) : NULL;
        } else {
            from = json_object_getn(from, path, length);
        }
        path += length + (path[length] == '/');
    }
    return (json_t *)from;
}

double ab_number_at(const json_t *from, const char *path)
{
    const json_t *found = ab_find(from, path);
    return json_is_true(found) ? 1 : json_number_value(found);
}

const char *ab_text_at(const json_t *from, const char *path)
{
    const char *text = json_string_value(ab_find(from, path));
    return text ? text : "";
}

json_t *ab_follow(const json_t *root, const char *list_path, const json_t *index)
{
    return json_is_integer(index)
               ? json_array_get(ab_find(root, list_path), (size_t)json_integer_value(index))
               : NULL;
}
