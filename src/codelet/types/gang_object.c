#include "codelet/types/gang_object.h"

#include "codelet/types/layout.h"

size_t ab_gang_presence_offset(const ab_vertex_type *type)
{
    return ab_round_up(type->size, sizeof(uint64_t));
}

static size_t end_of_presence(const ab_vertex_type *type, const ab_gang_shape *shape)
{
    return ab_gang_presence_offset(type) + shape->width * sizeof(uint32_t);
}

ab_gang_members ab_gang_members_of(const ab_vertex_type *type, const ab_gang_shape *shape, size_t field,
                                   size_t *end)
{
    const abele_field *plain = &type->fields[field];
    const ab_gang_field *given = &shape->fields[field];
    ab_gang_members members = {{{given->size, offsetof(abele_rows_layout, size), sizeof(uint32_t), 0},
                                {given->row_size, offsetof(abele_rows_layout, row_size), sizeof(uint32_t), 0},
                                {given->stride, offsetof(abele_rows_layout, stride), sizeof(ptrdiff_t), 0}},
                               plain->form != ABELE_FORM_SCALAR};
    if (plain->form == ABELE_FORM_ROWS)
        members.count = !given->has_table ? 3 : given->is_ragged ? 1 : 2;
    else if (ab_field_is_inline(plain))
        members = (ab_gang_members){{{given->state, 0, abele_type_size(plain->type), 0}}, 1};

    *end = AB_MAX(*end, end_of_presence(type, shape));
    for (ab_gang_member *member = members.items; member < members.items + members.count; member++) {
        member->offset += plain->offset;
        if (member->number.spread == AB_SPREAD_PER_LANE) {
            member->lanes_offset = *end;
            *end += ab_round_up(shape->width * member->bytes, sizeof(uint64_t));
        }
    }
    return members;
}

size_t ab_gang_bytes(const ab_vertex_type *type, const ab_gang_shape *shape)
{
    size_t end = end_of_presence(type, shape);
    for (size_t f = 0; f < type->field_count; f++)
        ab_gang_members_of(type, shape, f, &end);
    return end;
}

void ab_gang_set_lane(const ab_vertex_type *type, const ab_gang_shape *shape, void *gang, unsigned lane,
                      const void *object)
{
    memcpy((char *)gang + ab_gang_presence_offset(type) + lane * sizeof(uint32_t), &(uint32_t){1},
           sizeof(uint32_t));
    for (size_t f = 0, end = 0; f < type->field_count; f++) {
        const ab_gang_members members = ab_gang_members_of(type, shape, f, &end);
        for (const ab_gang_member *member = members.items; member < members.items + members.count; member++)
            if (member->number.spread == AB_SPREAD_PER_LANE)
                memcpy((char *)gang + member->lanes_offset + lane * member->bytes,
                       (const char *)object + member->offset, member->bytes);
    }
}
