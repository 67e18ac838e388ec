/* Aliasing within a compute set.
 *
 * On an IPU a vertex sees its own tile's memory as it changes, and everything else as it was before the set.
 * To give that meaning on any back end:
 *  - No element may be written through two fields, unless one vertex holds both in place.
 *  - An Input that overlaps what the set writes is read from a snapshot, unless only its own vertex writes it
 *    and both fields are held in place. Each has its own, on its tile, unless that would copy the same
 *    variables many times over; they then share one copy of each variable.
 *  - A vertex type that may write through its Inputs holds them in place where it can, and there they
 *    count as written. Elsewhere it gets private copies, as it would on an IPU.
 *
 * A field is "held in place" if its rows are contiguous, aligned and on the vertex's tile. */
#include "compile/aliasing.h"

#include "base/error.h"
#include "compile/variables.h"
#include "executable/field_layout.h"
#include "tensor/region.h"

/* Snapshots are shared once they would be this large, and this many times the size of their variables. */
enum { SHARED_ABOVE_ELEMENTS = 1 << 16, SHARED_ABOVE_COPIES = 4 };

/* A field of one vertex. Regions are owned by indices into the list of these. */
typedef struct edge {
    const abele_vertex *source;
    const abele_field *described;
    ab_field *field;
    uint32_t tile;
    enum { UNKNOWN, IN_PLACE, ELSEWHERE } location;
    bool needs_snapshot;
} edge;

typedef struct settlement {
    ab_compiler *compiler;
    AB_ARRAY(edge) edges;
    ab_arena arena;
    edge *current;
    const ab_block *block; /* of the current edge */
} settlement;

static bool is_on_tile(void *tile, const ab_block *piece, uint32_t found)
{
    (void)piece;
    return found == *(const uint32_t *)tile;
}

static bool can_stay_in_place(settlement *self, edge *at)
{
    if (at->location == UNKNOWN) {
        const ab_field_layout layout = ab_field_layout_of(at->field, at->described->alignment);
        free(layout.starts);
        at->location = layout.spacing != AB_ROWS_SCATTERED &&
                               ab_compile_find_tiles(self->compiler, &at->field->view, is_on_tile, &at->tile)
                           ? IN_PLACE
                           : ELSEWHERE;
    }
    return at->location == IN_PLACE;
}

static const ab_block *find_constant(const settlement *self, const ab_view *view)
{
    for (size_t b = 0; b < view->block_count; b++)
        if (self->compiler->graph->space.labels.items[view->blocks[b].variable].is_constant)
            return &view->blocks[b];
    return NULL;
}

static bool is_output(const edge *at)
{
    return at->described->role != ABELE_INPUT;
}

static bool may_be_written_through(const edge *at)
{
    return !is_output(at) &&
           ab_type_may_write(at->source->type, (size_t)(at->described - at->source->type->fields));
}

static bool is_written_through(const edge *at)
{
    return may_be_written_through(at) && at->field->binding == AB_BIND_SHARED;
}

static ab_phrase edge_phrase(const edge *at)
{
    return ab_phrase_of("field '%s' of vertex %zu (%s) on tile %u", at->described->name, at->source->number,
                        at->source->type->name, at->tile);
}

static ab_region_index *index_edges(settlement *self, bool (*is_wanted)(const edge *))
{
    ab_regions regions = {0};
    for (size_t e = 0; e < self->edges.count; e++) {
        const ab_view *view = &self->edges.items[e].field->view;
        for (size_t b = 0; is_wanted(&self->edges.items[e]) && b < view->block_count; b++)
            ab_regions_add(&regions, &self->arena, &view->blocks[b], e);
    }
    ab_region_index *index = ab_region_index_create(regions.items, regions.count);
    free(regions.items);
    return index;
}

static bool search_edge(settlement *self, const ab_region_index *index, edge *at, size_t least_owner,
                        ab_region_visitor *visit)
{
    self->current = at;
    const ab_view *view = &at->field->view;
    for (self->block = view->blocks; self->block < view->blocks + view->block_count; self->block++)
        if (!ab_region_index_search(index, self->block, least_owner, visit, self))
            return false;
    return true;
}

static bool is_own_and_in_place(void *context, const ab_region *region)
{
    settlement *self = context;
    edge *other = &self->edges.items[region->owner];
    return other->source == self->current->source && can_stay_in_place(self, other) &&
           can_stay_in_place(self, self->current);
}

static bool share(void *context, const ab_region *region)
{
    settlement *self = context;
    self->current->field->binding = self->edges.items[region->owner].field->binding = AB_BIND_SHARED;
    return true;
}

static bool share_or_refuse(void *context, const ab_region *region)
{
    settlement *self = context;
    if (is_own_and_in_place(self, region))
        return share(self, region);
    ab_element shared;
    ab_block_overlaps(self->block, &region->block, &shared);
    return ab_fail(ABELE_ERROR_WRITE_CONFLICT,
                   "in compute set '%s', %s is written by both %s and %s; give each element one writer. "
                   "Vertices do not share an output, but the workers of one MultiVertex do",
                   self->current->source->set->name, ab_element_phrase(self->compiler->graph, shared).text,
                   edge_phrase(self->current).text, edge_phrase(&self->edges.items[region->owner]).text);
}

static bool check_output(settlement *self, const ab_region_index *outputs, size_t number)
{
    edge *at = &self->edges.items[number];
    const ab_block *constant = find_constant(self, &at->field->view);
    ab_element element = constant ? (ab_element){constant->variable, constant->offset} : (ab_element){0};
    if (constant || ab_view_has_aliases(&at->field->view, &element))
        return ab_fail(
            ABELE_ERROR_WRITE_CONFLICT, "in compute set '%s', %s writes %s%s", at->source->set->name,
            edge_phrase(at).text, ab_element_phrase(self->compiler->graph, element).text,
            constant ? ", which is a constant" : " more than once; connect a view without aliases");
    return search_edge(self, outputs, at, number + 1, share_or_refuse);
}

static void want_snapshot(edge *at)
{
    at->needs_snapshot = true;
    at->field->binding = AB_BIND_ANY;
}

static void settle_input(settlement *self, const ab_region_index *outputs, edge *at)
{
    if (!search_edge(self, outputs, at, 0, is_own_and_in_place)) {
        want_snapshot(at);
        return;
    }
    if (at->location == IN_PLACE)
        search_edge(self, outputs, at, 0, share);
    if (may_be_written_through(at) && at->field->binding == AB_BIND_ANY)
        at->field->binding = !find_constant(self, &at->field->view) && can_stay_in_place(self, at)
                                 ? AB_BIND_SHARED
                                 : AB_BIND_PRIVATE;
}

static bool stop(void *context, const ab_region *region)
{
    (void)context, (void)region;
    return false;
}

/* ---- Snapshots ---- */

static void take_own_snapshot(ab_compiler *compiler, edge *at, ab_moves *snapshots)
{
    ab_view *view = &at->field->view;
    char *name = ab_format("snapshot of %s.%s", at->source->type->name, at->described->name);
    const uint32_t temporary = ab_add_temporary(compiler, name, view->type, view->count, 0, NULL, at->tile);
    free(name);
    for (size_t b = 0; b < view->block_count; b++)
        AB_PUSH(&snapshots[view->type], (ab_move){view->blocks[b], temporary});
    *view = ab_view_of_range(compiler->arena, view->type, temporary, 0, view->count);
}

/* `copies` has the temporary of each variable that has one. It lies on the variable's own tiles. */
static void share_snapshots(ab_compiler *compiler, edge *at, ab_table *copies, ab_moves *snapshots)
{
    const ab_view *view = &at->field->view;
    for (ab_block *block = (ab_block *)view->blocks; block < view->blocks + view->block_count; block++) {
        size_t *copy = ab_table_slot(copies, &block->variable, sizeof block->variable);
        if (*copy == AB_ABSENT) {
            const ab_variable whole = compiler->executable->variables.items[block->variable];
            char *name = whole.name && *whole.name ? ab_format("snapshot of %s", whole.name)
                                                   : ab_format("snapshot of variable %u", block->variable);
            *copy = ab_add_temporary(compiler, name, whole.type, whole.count, whole.placement_count,
                                     whole.placements, 0);
            free(name);
            const ab_view all =
                ab_view_of_range(compiler->arena, whole.type, block->variable, 0, whole.count);
            AB_PUSH(&snapshots[whole.type], (ab_move){*all.blocks, (uint32_t)*copy});
        }
        block->variable = (uint32_t)*copy;
    }
    at->field->binding = may_be_written_through(at) ? AB_BIND_PRIVATE : AB_BIND_ANY;
}

static bool should_share_snapshots(const settlement *self)
{
    ab_table counted = {0};
    double separate = 0, shared = 0;
    for (size_t e = 0; e < self->edges.count; e++) {
        const edge *at = &self->edges.items[e];
        for (size_t b = 0; at->needs_snapshot && b < at->field->view.block_count; b++) {
            const ab_block *block = &at->field->view.blocks[b];
            size_t *slot = ab_table_slot(&counted, &block->variable, sizeof block->variable);
            if (*slot == AB_ABSENT)
                shared += (double)self->compiler->executable->variables.items[block->variable].count;
            *slot = 0;
            separate += (double)ab_block_count(block);
        }
    }
    ab_table_free(&counted);
    return separate > (double)SHARED_ABOVE_ELEMENTS && separate > (double)SHARED_ABOVE_COPIES * shared;
}

static void take_snapshots(settlement *self, ab_moves *snapshots)
{
    const bool are_shared = should_share_snapshots(self);
    ab_table copies = {0};
    for (size_t e = 0; e < self->edges.count; e++) {
        edge *at = &self->edges.items[e];
        if (at->needs_snapshot && are_shared)
            share_snapshots(self->compiler, at, &copies, snapshots);
        else if (at->needs_snapshot)
            take_own_snapshot(self->compiler, at, snapshots);
    }
    ab_table_free(&copies);
}

bool ab_settle_aliasing(ab_compiler *compiler, const abele_compute_set *set, ab_vertex *vertices,
                        ab_moves *snapshots)
{
    settlement self = {.compiler = compiler};
    for (size_t v = 0; v < set->vertices.count; v++) {
        const abele_vertex *source = set->vertices.items[v];
        for (size_t f = 0; f < source->type->field_count; f++)
            if (vertices[v].fields[f].view.block_count)
                AB_PUSH(&self.edges,
                        (edge){source, &source->type->fields[f], (ab_field *)&vertices[v].fields[f],
                               vertices[v].tile, UNKNOWN, false});
    }
    edge *edges = self.edges.items;

    ab_region_index *outputs = index_edges(&self, is_output);
    bool is_valid = true;
    for (size_t e = 0; e < self.edges.count && is_valid; e++)
        is_valid = !is_output(&edges[e]) || check_output(&self, outputs, e);
    for (size_t e = 0; e < self.edges.count && is_valid; e++)
        if (!is_output(&edges[e]))
            settle_input(&self, outputs, &edges[e]);
    ab_region_index_destroy(outputs);

    ab_region_index *written_inputs = index_edges(&self, is_written_through);
    for (size_t e = 0; e < self.edges.count && is_valid; e++)
        if (!is_output(&edges[e]) && !is_written_through(&edges[e]) && !edges[e].needs_snapshot &&
            !search_edge(&self, written_inputs, &edges[e], 0, stop))
            want_snapshot(&edges[e]);
    ab_region_index_destroy(written_inputs);
    take_snapshots(&self, snapshots);

    free(edges);
    ab_arena_free(&self.arena);
    return is_valid;
}
