#include "host/sets.h"

#include "executable/footprint.h"
#include "host/gangs.h"
#include "host/specialise.h"
#include "runtime/vertex_object.h"

#include <string.h>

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
