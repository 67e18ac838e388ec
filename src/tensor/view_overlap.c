/* Whether whole views share elements, found with an index of their regions. */
#include "tensor/region.h"

typedef struct overlap_search {
    const ab_block *block;
    ab_element *shared;
} overlap_search;

static bool stop_at_overlap(void *context, const ab_region *region)
{
    const overlap_search *search = context;
    return !ab_block_overlaps(search->block, &region->block, search->shared);
}

bool ab_view_has_aliases(const ab_view *view, ab_element *alias)
{
    ab_arena arena = {0};
    ab_regions regions = {0};
    bool found = false;
    for (size_t b = 0; b < view->block_count && !found; b++) {
        const ab_block *block = &view->blocks[b];
        if (ab_block_is_contiguous(block) && view->block_count == 1)
            continue;
        found = !ab_regions_add(&regions, &arena, block, 0);
        if (found && alias)
            *alias = (ab_element){block->variable, block->offset};
    }

    if (!found && regions.count > 1) {
        for (size_t r = 0; r < regions.count; r++)
            regions.items[r].owner = r;
        ab_region_index *index = ab_region_index_create(regions.items, regions.count);
        for (size_t r = 0; r < regions.count && !found; r++) {
            overlap_search search = {&regions.items[r].block, alias};
            found = !ab_region_index_search(index, search.block, r + 1, stop_at_overlap, &search);
        }
        ab_region_index_destroy(index);
    }
    free(regions.items);
    ab_arena_free(&arena);
    return found;
}

bool ab_views_overlap(const ab_view *a, const ab_view *b, ab_element *shared)
{
    if (a->block_count == 1 && b->block_count == 1 && a->blocks->variable != b->blocks->variable)
        return false;

    ab_arena arena = {0};
    ab_regions regions = {0};
    for (size_t i = 0; i < a->block_count; i++)
        ab_regions_add(&regions, &arena, &a->blocks[i], 0);
    ab_region_index *index = ab_region_index_create(regions.items, regions.count);
    bool found = false;
    for (size_t i = 0; i < b->block_count && !found; i++)
        found = !ab_region_index_search(index, &b->blocks[i], 0, stop_at_overlap,
                                        &(overlap_search){&b->blocks[i], shared});
    ab_region_index_destroy(index);
    free(regions.items);
    ab_arena_free(&arena);
    return found;
}
