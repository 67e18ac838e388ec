/* The fields that the second form of a type has after its own. No member can have their names. */
#include "codelet/mode_forms.h"

#include "base/memory.h"

#include <string.h>

static const char *const names[AB_MODE_FIELDS] = {"floating-point mode", "floating-point fault"};

void ab_add_mode_fields(ab_arena *arena, ab_vertex_type *type)
{
    abele_field *fields = AB_ARENA_NEW(arena, abele_field, type->field_count + AB_MODE_FIELDS);
    if (type->field_count)
        memcpy(fields, type->fields, type->field_count * sizeof *fields);
    const size_t first = ab_round_up(type->size, sizeof(void *));
    for (size_t f = 0; f < AB_MODE_FIELDS; f++)
        fields[type->field_count++] = (abele_field){.name = names[f],
                                                    .role = f == AB_MODE_FIELD ? ABELE_INPUT : ABELE_INOUT,
                                                    .form = ABELE_FORM_SCALAR,
                                                    .type = ABELE_UINT32,
                                                    .offset = first + f * sizeof(void *),
                                                    .alignment = sizeof(uint32_t)};
    type->fields = fields;
    type->alignment = AB_MAX(type->alignment, sizeof(void *));
    type->size = ab_round_up(first + AB_MODE_FIELDS * sizeof(void *), type->alignment);
}

const abele_field *ab_mode_fields(const ab_vertex_type *type)
{
    const abele_field *first =
        type->field_count >= AB_MODE_FIELDS ? &type->fields[type->field_count - AB_MODE_FIELDS] : NULL;
    return first && strcmp(first->name, names[AB_MODE_FIELD]) == 0 ? first : NULL;
}
