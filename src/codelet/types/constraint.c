#include "codelet/types/constraint.h"

#include "base/error.h"
#include "base/text.h"
#include "codelet/words.h"

static bool accept(const char **text, const char *word)
{
    *text += strspn(*text, " \t");
    const bool found = ab_starts_with(*text, word);
    *text += found ? strlen(word) : 0;
    return found;
}

/* Reads `elem(*name)` or `region(**name)`. */
static bool read_side(const char **text, bool *is_region, ab_phrase *name)
{
    *is_region = accept(text, "region");
    if (!(*is_region || accept(text, "elem")) || !accept(text, "(") || !accept(text, "*"))
        return false;
    accept(text, "*");
    accept(text, "");
    int length = 0;
    while (ab_is_word_letter((*text)[length]))
        length++;
    *name = ab_phrase_of("%.*s", length, *text);
    *text += length;
    return length > 0 && accept(text, ")");
}

static bool find_field(const ab_vertex_type *type, const char *text, const char *name, size_t *index)
{
    ab_suggestion suggestion = {.wanted = name};
    for (*index = 0; *index < type->field_count; ++*index) {
        if (ab_same(type->fields[*index].name, name))
            return true;
        ab_suggestion_offer(&suggestion, type->fields[*index].name);
    }
    return ab_fail(ABELE_ERROR_CODELET,
                   "the constraint \"%s\" of vertex type '%s' names '%s', which is not one of its fields%s",
                   text, type->name, name, ab_suggestion_phrase(&suggestion).text);
}

bool ab_constraint_parse(const ab_vertex_type *type, const char *text, ab_constraint *constraint)
{
    const char *rest = text;
    ab_phrase first, second;
    bool second_is_region;
    if (!read_side(&rest, &constraint->is_region, &first) || !accept(&rest, "!=") ||
        !read_side(&rest, &second_is_region, &second) || second_is_region != constraint->is_region ||
        rest[strspn(rest, " \t")])
        return ab_fail(
            ABELE_ERROR_CODELET,
            "the constraint \"%s\" of vertex type '%s' is malformed; write \"elem(*a) != elem(*b)\" or "
            "\"region(*a) != region(*b)\"",
            text, type->name);
    return find_field(type, text, first.text, &constraint->first) &&
           find_field(type, text, second.text, &constraint->second);
}
