#include "host/vertices.h"

#include "executable/footprint.h"
#include "host/gangs.h"
#include "host/specialise.h"
#include "runtime/vertex_object.h"
#include "tensor/region.h"

#include <string.h>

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

/* ---- Sets ---- */

static int compare_tiles(const void *a, const void *b)
{
    const ab_vertex *x = *(const ab_vertex *const *)a, *y = *(const ab_vertex *const *)b;
    return x->tile != y->tile ? AB_COMPARE(x->tile, y->tile) : AB_COMPARE(x, y);
}

static bool can_overlap_own_runs(const ab_host *host, const ab_bound_vertex *bound)
{
    const ab_vertex_type *type = &host->executable->vertex_types.items[bound->vertex->type];
    bool changes_object = bound->staging || bound->lanes;
    for (size_t f = 0; f < type->field_count; f++) {
        if (bound->vertex->fields[f].view.block_count &&
            ab_use_may_write(ab_field_use(type, bound->vertex, f)))
            return false;
        changes_object |= type->fields[f].role == ABELE_STATE;
    }
    return changes_object;
}

static void note_traits(const ab_host *host, const ab_compute_set *set, ab_bound_set *bound)
{
    for (const ab_vertex *vertex = set->vertices; vertex < set->vertices + set->vertex_count; vertex++) {
        const unsigned traits = host->executable->vertex_types.items[vertex->type].traits;
        bound->is_serial |= ab_vertex_code_is_serial(host->code, vertex->type);
        bound->has_globals |= (traits & AB_TRAIT_GLOBALS) != 0;
        bound->has_hidden_state |= bound->is_serial || traits & (AB_TRAIT_GLOBALS | AB_TRAIT_RANDOM);
    }
}

static void count_choices(ab_host *host, const ab_bound_vertex *bound)
{
    *(bound->lanes ? &host->choices->gathered_gangs : &host->choices->staged_vertices) +=
        bound->staging != NULL;
    for (size_t f = 0; f < host->executable->vertex_types.items[bound->vertex->type].field_count; f++) {
        const ab_pattern *pattern = bound->fields[f].pattern;
        host->choices->listed_fields += pattern && pattern->table && !pattern->is_staged;
    }
}

static void bind_set(ab_host *host, ab_gang_binder *gangs, size_t index)
{
    const ab_compute_set *set = &host->executable->sets.items[index];
    ab_bound_set *bound = &host->sets[index];
    if (set->vertex_count == 0)
        return;
    note_traits(host, set, bound);

    bool *is_member = AB_NEW(bool, set->vertex_count);
    bound->gang_count = ab_gangs_find(gangs, index, is_member);
    const ab_vertex **plain = AB_NEW(const ab_vertex *, set->vertex_count);
    size_t plain_count = 0;
    for (size_t v = 0; v < set->vertex_count; v++)
        if (!is_member[v])
            plain[plain_count++] = &set->vertices[v];
    if (!bound->is_serial)
        AB_SORT(plain, plain_count, compare_tiles);

    bound->count = plain_count + bound->gang_count;
    bound->member_count = set->vertex_count - plain_count;
    bound->vertices = AB_ARENA_NEW(&host->arena, ab_bound_vertex, bound->count);
    bound->members = AB_ARENA_NEW(&host->arena, ab_bound_vertex, bound->member_count);
    for (size_t v = 0; v < plain_count; v++) {
        bound->vertices[v].vertex = plain[v];
        ab_bind_vertex(host, &bound->vertices[v]);
    }
    ab_gangs_bind(gangs, index, bound->vertices + plain_count, bound->members);
    free(plain);
    free(is_member);

    for (size_t v = 0; v < bound->count; v++) {
        bound->cost_ns += bound->vertices[v].cost_ns;
        bound->can_overlap_own_runs |= can_overlap_own_runs(host, &bound->vertices[v]);
        count_choices(host, &bound->vertices[v]);
    }
}

static size_t member_step(const ab_bound_vertex *gang)
{
    const ab_bound_vertex *members = gang->members;
    const size_t step = gang->member_count > 1 ? members[1].object - members[0].object : 0;
    for (size_t m = 0; m < gang->member_count; m++)
        if (members[m].staging || members[m].callee != members->callee ||
            members[m].object != members->object + m * step)
            return 0;
    return step;
}

static void free_tables(ab_binding_tables *tables)
{
    ab_table_free(&tables->pattern_numbers);
    ab_table_free(&tables->staging_numbers);
    ab_table_free(&tables->lasting_copies);
    free(tables->patterns.items);
    free(tables->stagings.items);
    free(tables->key.items);
    *tables = (ab_binding_tables){0};
}

void ab_bind_vertices(ab_host *host)
{
    ab_gang_binder *gangs = ab_gang_binder_create(host);
    for (size_t s = 0; s < host->executable->sets.count; s++)
        if (host->sets[s].runs > 0)
            bind_set(host, gangs, s);
    ab_gang_binder_finish(gangs);
    free_tables(&host->binding);
    ab_choose_callees(host);
    for (size_t s = 0; s < host->executable->sets.count; s++)
        for (size_t v = host->sets[s].count - host->sets[s].gang_count; v < host->sets[s].count; v++)
            host->sets[s].vertices[v].member_step = member_step(&host->sets[s].vertices[v]);
}

/* ---- Objects ---- */

/* A staged field's pointer is written before each call. */
static void write_object(const ab_host *host, const ab_bound_vertex *bound, size_t replica)
{
    const abele_executable *executable = host->executable;
    const ab_vertex_type *type = &executable->vertex_types.items[bound->vertex->type];
    char *objects = ab_area_part(&host->objects, replica), *object = objects + bound->object;
    const ab_element random_state = {(uint32_t)executable->random_state,
                                     (int64_t)(bound->vertex->tile * ab_random_state_per_tile(executable))};
    ab_vertex_object_write_header(object, executable, bound->vertex,
                                  executable->random_state != AB_ABSENT
                                      ? ab_storage_address(&host->storage, replica, random_state)
                                      : NULL,
                                  &host->backend);
    for (size_t f = 0; f < type->field_count; f++) {
        const abele_field *described = &type->fields[f];
        abele_rows_layout layout =
            ab_bound_layout(described, &bound->vertex->fields[f], &bound->fields[f], 1);
        layout.data =
            (described->role == ABELE_STATE ? objects : ab_storage_replica(&host->storage, replica)) +
            bound->fields[f].offset;
        ab_vertex_object_write_field(object, described, &bound->vertex->fields[f], layout);
    }
}

void ab_reset_vertices(const ab_host *host)
{
    memset(host->objects.pages, 0, host->objects.part_bytes * host->objects.parts);
    for (size_t replica = 0; replica < host->executable->replica_count; replica++)
        for (size_t s = 0; s < host->executable->sets.count; s++) {
            const ab_bound_set *set = &host->sets[s];
            for (size_t m = 0; m < set->member_count; m++)
                write_object(host, &set->members[m], replica);
            for (size_t v = 0; v < set->count; v++)
                (set->vertices[v].lanes ? ab_gang_write_object : write_object)(host, &set->vertices[v],
                                                                               replica);
        }
}
