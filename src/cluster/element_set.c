#include "cluster/element_set.h"

#include "base/table.h"
#include "optimise/moves.h"
#include "tensor/nest.h"
#include "tensor/tensor.h"

#include <string.h>

static ab_regions regions_of(const ab_block *blocks, size_t count, ab_arena *arena)
{
    ab_regions regions = {0};
    for (size_t b = 0; b < count; b++)
        ab_regions_add(&regions, arena, &blocks[b], 0);
    return regions;
}

static void make_regions(ab_blocks *blocks, ab_arena *arena)
{
    const ab_regions regions = regions_of(blocks->items, blocks->count, arena);
    blocks->count = 0;
    for (size_t r = 0; r < regions.count; r++)
        AB_PUSH(blocks, regions.items[r].block);
    free(regions.items);
}

/* The indices that regions have along the dimension with this pitch and extent. Where one runs over the end,
 * that is all of them. */
static void find_indices(const ab_block *regions, size_t count, int64_t pitch, int64_t extent, int64_t *first,
                         int64_t *last)
{
    const int64_t outer = pitch * extent;
    *first = extent, *last = 0;
    for (const ab_block *region = regions; region < regions + count; region++) {
        int64_t lowest = region->offset % outer, highest = lowest;
        for (uint32_t d = 0; d < region->rank; d++)
            highest += region->axes[d].stride % outer * (region->axes[d].extent - 1);
        *first = highest < outer ? AB_MIN(*first, lowest / pitch) : 0;
        *last = highest < outer ? AB_MAX(*last, highest / pitch) : extent - 1;
    }
}

/* Makes the first region the box around all, if they fill that. */
static bool make_box(ab_block *regions, size_t count, int64_t elements, const ab_variable *variable,
                     ab_arena *arena)
{
    if (variable->rank < 2 || variable->rank > AB_MAX_AXES)
        return false;
    ab_nest box = {0};
    int64_t pitch = 1;
    for (size_t d = variable->rank; d-- > 0; pitch *= (int64_t)variable->shape[d]) {
        int64_t first, last;
        find_indices(regions, count, pitch, (int64_t)variable->shape[d], &first, &last);
        box.base[AB_TAG] = box.base[AB_POSITION] += first * pitch;
        if (last > first)
            box.loops[box.rank++] = (ab_loop){last - first + 1, {pitch, pitch}};
    }
    if (ab_nest_count(&box) != elements)
        return false;
    *regions = ab_nest_to_block(&box, AB_TAG, regions->variable, AB_ARENA_NEW(arena, ab_axis, box.rank));
    return true;
}

/* Merges regions of one variable, which are in order, and returns how many are left. */
static size_t merge_in_variable(ab_block *blocks, size_t count, const ab_variable *variables, ab_arena *arena)
{
    int64_t elements = 0, last = 0;
    for (size_t b = 0; b < count; b++) {
        int64_t lowest, highest;
        ab_block_bounds(&blocks[b], &lowest, &highest);
        last = AB_MAX(last, highest);
        elements += ab_block_count(&blocks[b]);
    }
    const int64_t first = blocks->offset;
    if (elements != last - first + 1)
        return variables && make_box(blocks, count, elements, &variables[blocks->variable], arena)
                   ? 1
                   : ab_blocks_coalesce(blocks, count, arena);
    *blocks = ab_block_keep(
        &(ab_block){blocks->variable, elements > 1, first, first, &(ab_axis){elements, 1, 1}}, arena);
    return 1;
}

void ab_blocks_merge(ab_blocks *blocks, const ab_variable *variables, ab_arena *arena)
{
    make_regions(blocks, arena);
    ab_block *items = blocks->items;
    AB_SORT(items, blocks->count, ab_block_compare_elements);
    size_t kept = 0;
    for (size_t begin = 0, end = 0; begin < blocks->count; begin = end) {
        while (end < blocks->count && items[end].variable == items[begin].variable)
            end++;
        const size_t left = merge_in_variable(items + begin, end - begin, variables, arena);
        memmove(items + kept, items + begin, left * sizeof *items);
        kept += left;
    }
    blocks->count = kept;
    make_regions(blocks, arena);
}

/* Many vertices often read the very same elements. Numbers the regions that are left. */
static void drop_repeats(ab_regions *regions)
{
    ab_table seen = {0};
    size_t kept = 0;
    for (size_t r = 0; r < regions->count; r++) {
        const ab_block block = regions->items[r].block;
        ab_axis key[1 + AB_MAX_AXES] = {{block.variable, block.offset, 0}};
        for (uint32_t d = 0; d < block.rank; d++)
            key[1 + d] = block.axes[d];
        size_t *first = ab_table_slot(&seen, key, (1 + block.rank) * sizeof *key);
        if (*first == AB_ABSENT) {
            *first = kept;
            regions->items[kept++] = (ab_region){block, *first};
        }
    }
    regions->count = kept;
    ab_table_free(&seen);
}

/* Takes the region from the blocks of a sink, and goes on while some are left. */
static bool subtract(void *context, const ab_region *region)
{
    ab_block_sink *rest = context;
    const ab_blocks before = rest->blocks;
    rest->blocks = (ab_blocks){0};
    for (size_t b = 0; b < before.count; b++) {
        if (ab_block_overlaps(&before.items[b], &region->block, NULL))
            ab_block_divide(&before.items[b], &region->block, ab_block_ignore, ab_block_collect, rest);
        else
            AB_PUSH(&rest->blocks, before.items[b]);
    }
    free(before.items);
    return rest->blocks.count > 0;
}

void ab_blocks_unite(ab_blocks *blocks, const ab_variable *variables, ab_arena *arena)
{
    ab_regions regions = regions_of(blocks->items, blocks->count, arena);
    drop_repeats(&regions);
    ab_region_index *index = ab_region_index_create(regions.items, regions.count);
    ab_block_sink rest = {.arena = arena};
    blocks->count = 0;
    for (size_t r = 0; r < regions.count; r++) {
        rest.blocks.count = 0;
        AB_PUSH(&rest.blocks, regions.items[r].block);
        ab_region_index_search(index, &regions.items[r].block, r + 1, subtract, &rest);
        for (size_t b = 0; b < rest.blocks.count; b++)
            AB_PUSH(blocks, rest.blocks.items[b]);
    }
    free(rest.blocks.items);
    ab_region_index_destroy(index);
    free(regions.items);
    ab_blocks_merge(blocks, variables, arena);
}

static bool subtract_recorded(void *rest, ab_hazard_kind kind, const ab_region *recorded)
{
    (void)kind;
    return subtract(rest, recorded);
}

void ab_element_set_add(ab_element_set *set, const ab_block *block, ab_block_visitor *visit, void *context)
{
    ab_block_sink rest = {.arena = &set->recorded.arena};
    const ab_regions regions = regions_of(block, 1, rest.arena);
    for (size_t r = 0; r < regions.count; r++) {
        rest.blocks.count = 0;
        AB_PUSH(&rest.blocks, regions.items[r].block);
        ab_hazards_search(&set->recorded, &regions.items[r].block, AB_USE_READ, 0, subtract_recorded, &rest);
        make_regions(&rest.blocks, rest.arena);
        for (size_t b = 0; b < rest.blocks.count; b++) {
            ab_hazards_record(&set->recorded, &rest.blocks.items[b], AB_USE_OVERWRITE, 0);
            if (visit)
                visit(context, &rest.blocks.items[b]);
        }
    }
    free(rest.blocks.items);
    free(regions.items);
}

void ab_element_set_free(ab_element_set *set)
{
    ab_hazards_free(&set->recorded);
}
