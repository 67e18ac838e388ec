#include "optimise/relocation.h"

#include "executable/footprint.h"
#include "tensor/view_index.h"

struct ab_relocation {
    ab_arena arena;
    size_t variable_count;
    ab_view_index *homes; /* by variable, whose elements are the places; empty if it stays */
    bool *has_ghosts;     /* by variable of homes */

    ab_move_list ghosts;     /* from their homes */
    ab_region_index *index;  /* of those homes */
    size_t *met_in, queries; /* by ghost: the query that last met it */
};

bool ab_is_relocated(const ab_relocation *self, uint32_t variable)
{
    return self->homes[variable].count > 0;
}

bool ab_is_view_relocated(const ab_relocation *self, const ab_view *view)
{
    for (size_t b = 0; b < view->block_count; b++)
        if (ab_is_relocated(self, view->blocks[b].variable))
            return true;
    return false;
}

static void each_home(const ab_relocation *self, const ab_block *block, ab_block_visitor *visit,
                      void *context)
{
    const ab_nest elements = ab_nest_of_elements(block);
    if (ab_is_relocated(self, block->variable))
        ab_view_index_select(&self->homes[block->variable], &elements, visit, context);
    else
        visit(context, block);
}

void ab_relocate_block(const ab_relocation *self, const ab_block *block, ab_move_sink *sink)
{
    each_home(self, block, ab_move_collect, sink);
}

typedef struct home_search {
    const ab_view_index *homes;
    const ab_block *block;
    ab_arena *arena;
    ab_block_visitor *visit;
    void *context;
} home_search;

static bool visit_part(void *context, const ab_region *region)
{
    const home_search *self = context;
    ab_move_sink parts = {.arena = self->arena};
    ab_move_collect_within(&parts, self->block, &region->block);
    for (size_t p = 0; p < parts.moves.count; p++) {
        const ab_nest elements = ab_nest_of_elements(&parts.moves.items[p].source);
        ab_view_index_select(&(ab_view_index){1, &self->homes->blocks[region->owner], NULL}, &elements,
                             self->visit, self->context);
    }
    free(parts.moves.items);
    return true;
}

/* Slower, but what a home has of the block comes in one piece if it is a box, so that lanes get like pieces.
 */
static void each_whole_home(const ab_relocation *self, const ab_block *block, ab_arena *arena,
                            ab_block_visitor *visit, void *context)
{
    home_search search = {&self->homes[block->variable], block, arena, visit, context};
    if (!search.homes->places) {
        each_home(self, block, visit, context);
        return;
    }
    ab_block anonymous = *block; /* as the index has its places */
    anonymous.variable = 0;
    search.block = &anonymous;
    ab_region_index_search(search.homes->places, &anonymous, 0, visit_part, &search);
}

/* ---- Moves ---- */

typedef struct mover {
    const ab_relocation *relocation;
    ab_move_sink *sink;
    uint32_t source, destination;
} mover;

static bool add_move_to(void *context, const ab_block *destination)
{
    const mover *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block source = ab_block_turn_round(destination, self->source, axes);
    self->sink->destination = destination->variable;
    return ab_move_collect(self->sink, &source);
}

static bool add_moves_from(void *context, const ab_block *source)
{
    mover *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block destination = ab_block_turn_round(source, self->destination, axes);
    self->source = source->variable;
    each_whole_home(self->relocation, &destination, self->sink->arena, add_move_to, self);
    return true;
}

void ab_relocate_move(const ab_relocation *self, const ab_move *move, ab_move_sink *sink)
{
    each_whole_home(self, &move->source, sink->arena, add_moves_from,
                    &(mover){self, sink, 0, move->destination});
}

/* ---- Ghosts ---- */

typedef struct ghost_query {
    ab_relocation *relocation;
    const ab_block *block;
    ab_move_sink *sink;
    void (*meet)(const struct ghost_query *query, const ab_move *ghost);
} ghost_query;

static bool meet_once(void *context, const ab_region *region)
{
    const ghost_query *query = context;
    ab_relocation *self = query->relocation;
    if (self->met_in[region->owner] != self->queries)
        query->meet(query, &self->ghosts.items[region->owner]);
    self->met_in[region->owner] = self->queries;
    return true;
}

static void find_ghosts(ghost_query query)
{
    query.relocation->queries++;
    ab_region_index_search(query.relocation->index, query.block, 0, meet_once, &query);
}

static void refresh_within_region(const ghost_query *query, const ab_move *ghost)
{
    query->sink->destination = ghost->destination;
    ab_move_collect_within(query->sink, &ghost->source, query->block);
}

void ab_add_refreshes(ab_relocation *self, const ab_block *homes, ab_move_sink *sink)
{
    if (!self->has_ghosts[homes->variable])
        return;
    ab_regions regions = {0};
    ab_regions_add(&regions, sink->arena, homes, 0);
    for (size_t r = 0; r < regions.count; r++)
        find_ghosts((ghost_query){self, &regions.items[r].block, sink, refresh_within_region});
    free(regions.items);
}

/* A home that a move repeats has several ghosts, and an index must not have two blocks at one place. */
static void select_ghosts(const ghost_query *query, const ab_block *ghosts)
{
    ab_view_index index = ab_view_index_create(ghosts, 1, query->sink->arena);
    const ab_nest homes = ab_nest_of_elements(query->block);
    for (size_t b = 0; b < index.count; b++)
        ab_view_index_select(&(ab_view_index){1, &index.blocks[b], NULL}, &homes, ab_move_collect,
                             query->sink);
    ab_view_index_destroy(&index);
}

static void add_ghosts_of_block(const ghost_query *query, const ab_move *ghost)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block ghosts = ab_move_destination(ghost, axes);
    select_ghosts(query, &ghosts);
}

ab_view ab_relocate_view(ab_relocation *self, const ab_view *view, bool with_ghosts, ab_arena *arena)
{
    ab_arena scratch = {0};
    ab_move_sink sink = {.arena = &scratch};
    for (size_t b = 0; b < view->block_count; b++)
        each_whole_home(self, &view->blocks[b], &scratch, ab_move_collect, &sink);
    const bool is_relocated = ab_is_view_relocated(self, view);
    if (is_relocated)
        ab_moves_join(&sink, 0, AB_SOURCE_SIDE);
    const size_t home_count = sink.moves.count;
    for (size_t h = 0; with_ghosts && h < home_count; h++) {
        const ab_block homes = sink.moves.items[h].source;
        if (self->has_ghosts[homes.variable])
            find_ghosts((ghost_query){self, &homes, &sink, add_ghosts_of_block});
    }
    const ab_view result =
        is_relocated || sink.moves.count > home_count ? ab_moves_view(&sink.moves, view, arena) : *view;
    free(sink.moves.items);
    ab_arena_free(&scratch);
    return result;
}

/* ---- Life ---- */

static int compare_variables(const void *a, const void *b)
{
    return ab_block_compare_elements(&((const ab_move *)a)->source, &((const ab_move *)b)->source);
}

static void index_homes(ab_relocation *self, const ab_move_list *given)
{
    ab_move *homes = ab_duplicate(given->items, given->count * sizeof *homes);
    AB_SORT(homes, given->count, compare_variables);
    ab_block *blocks = AB_ARENA_NEW(&self->arena, ab_block, given->count);
    for (size_t begin = 0, end = 0; begin < given->count; begin = end) {
        const uint32_t variable = homes[begin].source.variable;
        for (; end < given->count && homes[end].source.variable == variable; end++) {
            ab_axis axes[AB_MAX_AXES];
            const ab_block block = ab_move_destination(&homes[end], axes);
            blocks[end] = ab_block_keep(&block, &self->arena);
        }
        self->homes[variable] = ab_view_index_create(blocks + begin, end - begin, &self->arena);
    }
    free(homes);
}

static bool collect_unless_home(void *context, const ab_block *homes)
{
    const ab_move_sink *sink = context;
    const ab_nest nest = ab_nest_of_elements(homes);
    return (homes->variable == sink->destination && ab_nest_channels_equal(&nest, AB_TAG, AB_POSITION)) ||
           ab_move_collect(context, homes);
}

ab_relocation *ab_relocation_create(size_t variable_count, const ab_move_list *homes,
                                    const ab_move_list *holdings)
{
    ab_relocation *self = AB_NEW(ab_relocation, 1);
    self->variable_count = variable_count;
    self->homes = AB_ARENA_NEW(&self->arena, ab_view_index, variable_count);
    self->has_ghosts = AB_ARENA_NEW(&self->arena, bool, variable_count);
    index_homes(self, homes);

    ab_move_sink sink = {.arena = &self->arena};
    for (const ab_move *holding = holdings->items; holding < holdings->items + holdings->count; holding++) {
        sink.destination = holding->destination;
        each_home(self, &holding->source, collect_unless_home, &sink);
    }
    ab_moves_join(&sink, 0, AB_DESTINATION_SIDE);
    self->ghosts = sink.moves;
    self->met_in = AB_ARENA_NEW(&self->arena, size_t, self->ghosts.count);
    ab_regions regions = {0};
    for (size_t g = 0; g < self->ghosts.count; g++) {
        ab_regions_add(&regions, &self->arena, &self->ghosts.items[g].source, g);
        self->has_ghosts[self->ghosts.items[g].source.variable] = true;
    }
    self->index = ab_region_index_create(regions.items, regions.count);
    free(regions.items);
    return self;
}

void ab_relocation_destroy(ab_relocation *self)
{
    if (!self)
        return;
    for (size_t v = 0; v < self->variable_count; v++)
        ab_view_index_destroy(&self->homes[v]);
    ab_region_index_destroy(self->index);
    free(self->ghosts.items);
    ab_arena_free(&self->arena);
    free(self);
}
