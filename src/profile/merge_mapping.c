/* Neighbours are joined along each dimension of the shape in turn, from the last: elements into rows, rows
 * into rectangles, and those into boxes. Whatever then still repeats at an even step, as the rows of a
 * rectangle do in a variable that is stored flat, is joined too. */
#include "profile/merge_mapping.h"

#include "tensor/nest.h"
#include "tensor/tensor.h"

#include <string.h>

/* A region as `extent` copies of a cross-section, which lie one pitch apart. */
typedef struct prism {
    size_t tile;
    int64_t residue; /* of the offset, modulo the pitch */
    int64_t extent;
    ab_block section;
} prism;

static prism prism_of(const ab_region *region, int64_t pitch, ab_arena *arena)
{
    const ab_block *block = &region->block;
    prism made = {region->owner, block->offset % pitch, 1, *block};
    ab_axis axes[AB_MAX_AXES];
    uint32_t rank = 0;
    for (uint32_t d = 0; d < block->rank; d++)
        if (block->axes[d].stride == pitch)
            made.extent = block->axes[d].extent;
        else
            axes[rank++] = block->axes[d];
    if (rank < block->rank)
        made.section =
            ab_block_keep(&(ab_block){block->variable, rank, block->offset, block->place, axes}, arena);
    return made;
}

/* Zero for prisms that one could be slid onto the other. */
static int compare_lines(const prism *a, const prism *b)
{
    if (a->tile != b->tile)
        return AB_COMPARE(a->tile, b->tile);
    if (a->residue != b->residue)
        return AB_COMPARE(a->residue, b->residue);
    if (a->section.rank != b->section.rank || a->section.rank == 0)
        return AB_COMPARE(a->section.rank, b->section.rank);
    return memcmp(a->section.axes, b->section.axes, a->section.rank * sizeof(ab_axis));
}

static int compare_prisms(const void *left, const void *right)
{
    const prism *a = left, *b = right;
    const int order = compare_lines(a, b);
    return order ? order : AB_COMPARE(a->section.offset, b->section.offset);
}

static bool continues(const prism *first, const prism *next, int64_t pitch)
{
    return compare_lines(first, next) == 0 && first->section.rank < AB_MAX_AXES &&
           next->section.offset == first->section.offset + first->extent * pitch;
}

static void add_prism(ab_regions *regions, const prism *whole, int64_t pitch, ab_arena *arena)
{
    ab_nest nest = ab_nest_of_elements(&whole->section);
    if (whole->extent > 1)
        nest.loops[nest.rank++] = (ab_loop){whole->extent, {[AB_TAG] = pitch, [AB_POSITION] = pitch}};
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(&nest, AB_POSITION, whole->section.variable, axes);
    ab_regions_add(regions, arena, &block, whole->tile);
}

static void join_along(ab_regions *regions, int64_t pitch, ab_arena *arena)
{
    const size_t count = regions->count;
    prism *prisms = AB_NEW(prism, count);
    for (size_t r = 0; r < count; r++)
        prisms[r] = prism_of(&regions->items[r], pitch, arena);
    AB_SORT(prisms, count, compare_prisms);
    regions->count = 0;
    for (size_t p = 0; p < count;) {
        prism joined = prisms[p++];
        for (; p < count && continues(&joined, &prisms[p], pitch); p++)
            joined.extent += prisms[p].extent;
        add_prism(regions, &joined, pitch, arena);
    }
    free(prisms);
}

static int compare_tiles(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_region *)a)->owner, ((const ab_region *)b)->owner);
}

static void join_repeats(ab_regions *regions, ab_arena *arena)
{
    AB_SORT(regions->items, regions->count, compare_tiles);
    ab_block *blocks = AB_NEW(ab_block, regions->count);
    size_t kept = 0;
    for (size_t r = 0; r < regions->count;) {
        const size_t tile = regions->items[r].owner;
        size_t count = 0;
        for (; r < regions->count && regions->items[r].owner == tile; r++)
            blocks[count++] = regions->items[r].block;
        count = ab_blocks_coalesce(blocks, count, arena);
        for (size_t b = 0; b < count; b++)
            regions->items[kept++] = (ab_region){blocks[b], tile};
    }
    regions->count = kept;
    free(blocks);
}

ab_regions ab_merge_mapping(const ab_variable *variable, ab_arena *arena)
{
    ab_regions regions = {0};
    for (size_t p = 0; p < variable->placement_count; p++)
        ab_regions_add(&regions, arena, &variable->placements[p].block, variable->placements[p].tile);
    int64_t pitch = 1;
    for (size_t d = variable->rank; regions.count > 1 && d-- > 0; pitch *= (int64_t)variable->shape[d])
        if (variable->shape[d] > 1)
            join_along(&regions, pitch, arena);
    join_repeats(&regions, arena);
    return regions;
}
