#include "runtime/vertex_object.h"

#include <string.h>

void ab_vertex_object_write_header(void *object, const abele_executable *executable, const ab_vertex *vertex,
                                   uint32_t *random_state, const struct ab_backend *backend)
{
    const bool draws = executable->vertex_types.items[vertex->type].traits & AB_TRAIT_RANDOM;
    ((ab_vertex_header *)object)[-1] =
        (ab_vertex_header){backend, vertex, draws ? random_state : NULL, vertex->tile,
                           (uint32_t)executable->target.values[ABELE_TARGET_TILES_PER_IPU]};
}

void ab_vertex_object_write_field(void *object, const abele_field *described, const ab_field *field,
                                  abele_rows_layout layout)
{
    char *member = (char *)object + described->offset;
    const bool is_inline = described->role == ABELE_STATE && described->form == ABELE_FORM_SCALAR;
    if (field->state)
        memcpy(is_inline ? member : layout.data, field->state,
               field->view.count * abele_type_size(described->type));
    const size_t bytes[] = {[ABELE_FORM_SCALAR] = sizeof layout.data,
                            [ABELE_FORM_VECTOR] =
                                offsetof(abele_rows_layout, row_size), /* the rest is padding */
                            [ABELE_FORM_ROWS] = sizeof layout};
    if (!is_inline)
        memcpy(member, &layout, bytes[described->form]);
}

abele_rows_layout ab_vertex_object_sizes(const abele_field *described, const ab_field *field)
{
    if (described->form != ABELE_FORM_ROWS)
        return (abele_rows_layout){.size = (uint32_t)field->view.count};
    const bool is_even = field->row_count && !field->row_ends;
    return (abele_rows_layout){.size = (uint32_t)field->row_count,
                               .row_size = is_even ? (uint32_t)(field->view.count / field->row_count) : 0};
}
