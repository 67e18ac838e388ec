/* New storage laid out and mapped like an existing view. */
#include "base/error.h"
#include "graph/graph.h"

static int compare_tiles(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_placement *)a)->tile, ((const ab_placement *)b)->tile);
}

/* Appends `group`, in memory order and without gaps, to the blocks of the new variable, which has `*count`
 * elements so far. */
static void pack(ab_block_sink *group, uint32_t variable, ab_blocks *packed, int64_t *count)
{
    *count = ab_blocks_compact(group, variable, *count);
    for (size_t b = 0; b < group->blocks.count; b++)
        AB_PUSH(packed, group->blocks.items[b]);
    group->blocks.count = 0;
}

/* Whether the view has each of a range of one variable's elements once. `*lowest` is then the first. */
static bool permutes_a_range(const ab_view *view, int64_t *lowest)
{
    int64_t highest = 0;
    *lowest = INT64_MAX;
    for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++) {
        if (block->variable != view->blocks->variable)
            return false;
        int64_t low, high;
        ab_block_bounds(block, &low, &high);
        *lowest = AB_MIN(*lowest, low);
        highest = AB_MAX(highest, high);
    }
    return highest - *lowest + 1 == (int64_t)view->count && !ab_view_has_aliases(view, NULL);
}

/* A variable that keeps the order and the aliases of `view`, within each tile if `by_tile` is given. */
static const abele_tensor *add_like(abele_graph *graph, const char *name, abele_type type,
                                    const ab_view *view, ab_placement_sink *by_tile, ab_arena *arena)
{
    const uint32_t variable = (uint32_t)graph->contents->variables.count;
    ab_block_sink group = {.arena = arena};
    ab_blocks packed = {0};
    int64_t count = 0, lowest;
    if (by_tile) {
        ab_placement *placements = by_tile->placements.items;
        AB_SORT(placements, by_tile->placements.count, compare_tiles);
        for (size_t p = 0; p < by_tile->placements.count; p++) {
            if (p && placements[p].tile != placements[p - 1].tile)
                pack(&group, variable, &packed, &count);
            AB_PUSH(&group.blocks, placements[p].block);
        }
    } else if (permutes_a_range(view, &lowest)) {
        /* There are no gaps to close, so blocks that interleave need not be taken apart to be ordered. */
        count = (int64_t)view->count;
        for (const ab_block *block = view->blocks; block < view->blocks + view->block_count; block++)
            AB_PUSH(&packed,
                    (ab_block){variable, block->rank, block->offset - lowest, block->place, block->axes});
    } else {
        for (size_t b = 0; b < view->block_count; b++)
            AB_PUSH(&group.blocks, view->blocks[b]);
    }
    pack(&group, variable, &packed, &count);

    const abele_tensor *whole =
        group.is_full ? NULL : abele_graph_add_variable(graph, name, type, ABELE_DIMS((size_t)count));
    const abele_tensor *clone = whole ? ab_tensor_of_blocks(whole, packed.items, packed.count) : NULL;
    if (whole && !clone)
        abele_graph_map(graph, whole, 0); /* it cannot be taken back, and must not stop the graph compiling */
    free(group.blocks.items);
    free(packed.items);
    return clone;
}

const abele_tensor *abele_graph_clone(abele_graph *graph, const char *name, abele_type type,
                                      const abele_tensor *tensor, abele_clone_order order)
{
    if (!ab_graph_takes("clone", graph, tensor))
        return NULL;
    if (order > ABELE_CLONE_BY_TILE)
        return ab_fail(ABELE_ERROR_ARGUMENT, "clone: %d is not an order", (int)order);

    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensor, &arena);
    ab_placement_sink pieces = {.arena = &arena};

    const abele_tensor *clone;
    if (!ab_graph_find_tiles(graph->contents, &view, ab_placement_collect, &pieces))
        clone = NULL;
    else if (order == ABELE_CLONE_BY_TILE && pieces.covered != tensor->count)
        clone = ab_fail(ABELE_ERROR_MAPPING, "clone: %s must be wholly mapped to be gathered by tile",
                        ab_tensor_phrase(tensor).text);
    else if (order == ABELE_CLONE_ROW_MAJOR ||
             (order != ABELE_CLONE_BY_TILE && ab_view_is_contiguous(&view)) ||
             (order == ABELE_CLONE_DEFAULT && ab_view_has_aliases(&view, NULL)))
        clone = abele_graph_add_variable(graph, name, type, tensor->rank, tensor->shape);
    else
        clone = abele_tensor_reshape(
            add_like(graph, name, type, &view, order == ABELE_CLONE_BY_TILE ? &pieces : NULL, &arena),
            tensor->rank, tensor->shape);

    for (size_t p = 0; clone && p < pieces.placements.count; p++) {
        const ab_nest places = ab_nest_of_places(&pieces.placements.items[p].block);
        ab_graph_assign(graph->contents, clone, &places, pieces.placements.items[p].tile);
    }
    free(pieces.placements.items);
    ab_arena_free(&arena);
    return clone;
}
