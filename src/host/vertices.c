#include "host/vertices.h"

#include "runtime/vertex_object.h"
#include "tensor/region.h"

size_t ab_objects_reserve(ab_host *host, size_t before, size_t bytes, size_t alignment)
{
    const size_t offset = ab_round_up(host->objects.part_bytes + before, alignment);
    host->objects.part_bytes = offset + bytes;
    return offset;
}

static ab_bound_field bind_field(ab_host *host, const ab_vertex_type *type, size_t index,
                                 const ab_field *field)
{
    const abele_field *described = &type->fields[index];
    if (described->role == ABELE_STATE && described->form != ABELE_FORM_SCALAR)
        return (ab_bound_field){
            .offset = ab_objects_reserve(host, 0, field->view.count * abele_type_size(described->type),
                                         described->alignment)};
    if (described->role == ABELE_STATE || field->view.count == 0)
        return (ab_bound_field){0};
    const ab_field_needs needs = {.alignment = (uint32_t)ab_type_alignment_needed(type, index),
                                  .lanes = 1,
                                  .must_stage = field->binding == AB_BIND_PRIVATE,
                                  .is_written = described->role != ABELE_INPUT};
    return (ab_bound_field){ab_field_origin(host, field), ab_pattern_of(host, field, needs)};
}

static bool overlaps_sibling(const ab_vertex_type *type, const ab_vertex *vertex, size_t index)
{
    for (size_t f = 0; f < type->field_count; f++)
        if (f != index && ab_views_overlap(&vertex->fields[index].view, &vertex->fields[f].view, NULL))
            return true;
    return false;
}

/* A field that is one run of elements stays where it is on an IPU, so code with globals may keep pointers
 * into it. If that has to be copied to align it, each tile has one lasting copy. Such vertices take turns on
 * a tile and gather afresh, so a private Input must be kept apart only from its own vertex's fields. */
static ab_location place_copy(ab_host *host, const ab_vertex *vertex, size_t index,
                              const ab_bound_field *bound)
{
    const ab_field *field = &vertex->fields[index];
    const ab_vertex_type *type = &host->executable->vertex_types.items[vertex->type];
    if (!(type->traits & AB_TRAIT_GLOBALS) ||
        (field->binding == AB_BIND_PRIVATE && overlaps_sibling(type, vertex, index)) ||
        field->row_count != 1 || !ab_view_is_contiguous(&field->view))
        return (ab_location){AB_IN_SCRATCH, 0};
    const size_t key[] = {vertex->tile, bound->offset, field->view.count * abele_type_size(field->view.type)};
    size_t *offset = ab_table_slot(&host->binding.lasting_copies, key, sizeof key);
    if (*offset == AB_ABSENT)
        *offset = ab_objects_reserve(host, 0, bound->pattern->scratch_bytes, AB_CACHE_LINE);
    return (ab_location){AB_IN_OBJECTS, (ptrdiff_t)*offset};
}

void ab_bind_vertex(ab_host *host, ab_bound_vertex *bound)
{
    const ab_vertex_type *type = &host->executable->vertex_types.items[bound->vertex->type];
    bound->object = ab_objects_reserve(host, sizeof(ab_vertex_header), type->size,
                                       AB_MAX(type->alignment, _Alignof(ab_vertex_header)));
    ab_bound_field *fields = AB_ARENA_NEW(&host->arena, ab_bound_field, type->field_count);
    ab_stager stager = {0};
    for (size_t f = 0; f < type->field_count; f++) {
        const ab_field *field = &bound->vertex->fields[f];
        fields[f] = bind_field(host, type, f, field);
        bound->bytes += field->view.count * abele_type_size(type->fields[f].type);
        if (fields[f].pattern && fields[f].pattern->is_staged)
            ab_staging_add(&stager,
                           (ab_staged_field){.pointer = type->fields[f].offset,
                                             .copy = place_copy(host, bound->vertex, f, &fields[f]),
                                             .pattern = fields[f].pattern,
                                             .is_written = type->fields[f].role != ABELE_INPUT},
                           &fields[f].offset);
    }
    bound->fields = fields;
    bound->staging = ab_staging_finish(host, &stager);
    /* Until it has run, nothing says what a vertex costs. A light one gets through 16 bytes a nanosecond. */
    bound->cost_ns = 3 + (double)bound->bytes / 16 + stager.cost_ns;
}

abele_rows_layout ab_bound_layout(const abele_field *described, const ab_field *field,
                                  const ab_bound_field *bound, unsigned lanes)
{
    abele_rows_layout layout = ab_vertex_object_sizes(described, field);
    if (lanes > 1)
        *(described->form == ABELE_FORM_ROWS ? &layout.row_size : &layout.size) /= lanes;
    if (bound->pattern) {
        layout.stride = bound->pattern->stride;
        layout.table = bound->pattern->table;
    }
    return layout;
}

ab_library *ab_gangs_widen(const ab_vertex_type *type, size_t count, const ab_gang_shape *shapes)
{
    ab_arena arena = {0};
    ab_gang_verdict *verdicts = AB_ARENA_NEW(&arena, ab_gang_verdict, count);
    ab_library *library = ab_library_widen(type->module, count, shapes, &arena, verdicts);
    for (size_t s = 0; library && s < count; s++)
        if (verdicts[s].refusal) {
            ab_library_unload(library);
            library = ab_fail(ABELE_ERROR_UNSUPPORTED, "%s", verdicts[s].refusal);
        }
    ab_arena_free(&arena);
    return library;
}
