#include "optimise/element_sets.h"

#include "tensor/tensor.h"

static void forget_index(ab_element_set *set)
{
    if (set->index)
        ab_region_index_destroy(set->index);
    set->index = NULL;
}

void ab_elements_add(ab_cutter *cutter, ab_element_set *set, const ab_block *block, size_t rank)
{
    ab_block own = *block;
    own.variable = 0;
    cutter->budget -= (int64_t)AB_MIN(ab_block_region_count(block), INT32_MAX);
    if (!set || cutter->budget < 0)
        return;
    forget_index(set);
    ab_regions_add(&set->regions, &cutter->arena, &own, rank);
}

static bool keep_first(void *found, const ab_region *region)
{
    *(ab_block *)found = region->block;
    return false;
}

typedef struct cutting {
    ab_cutter *cutter;
    ab_element_set *inside, waiting;
} cutting;

static bool add_inside(void *context, const ab_block *piece)
{
    cutting *self = context;
    ab_elements_add(self->cutter, self->inside, piece, 0);
    return self->cutter->budget >= 0;
}

static bool add_waiting(void *context, const ab_block *piece)
{
    cutting *self = context;
    ab_elements_add(self->cutter, &self->waiting, piece, 0);
    return self->cutter->budget >= 0;
}

bool ab_elements_cut(ab_cutter *cutter, const ab_element_set *pieces, ab_element_set *set, size_t least_rank,
                     ab_element_set *inside, ab_element_set *outside)
{
    if (!set->index && set->regions.count)
        set->index = ab_region_index_create(set->regions.items, set->regions.count);
    cutting self = {.cutter = cutter, .inside = inside};
    ab_regions *waiting = &self.waiting.regions;
    bool is_any_inside = false;
    for (size_t p = 0; (p < pieces->regions.count || waiting->count) && cutter->budget >= 0;) {
        const ab_block piece =
            waiting->count ? waiting->items[--waiting->count].block : pieces->regions.items[p++].block;
        ab_block region;
        if (!set->index || ab_region_index_search(set->index, &piece, least_rank, keep_first, &region)) {
            ab_elements_add(cutter, outside, &piece, 0);
            continue;
        }
        is_any_inside = true;
        ab_block_divide(&piece, &region, add_inside, add_waiting, &self);
    }
    ab_elements_free(&self.waiting);
    return is_any_inside;
}

size_t ab_elements_tidy(ab_cutter *cutter, ab_element_set *set)
{
    ab_element_set apart = {0};
    forget_index(set);
    for (size_t r = 0; r < set->regions.count; r++)
        set->regions.items[r].owner = r;
    for (size_t r = 0; r < set->regions.count; r++)
        ab_elements_cut(cutter, &(ab_element_set){.regions = {.items = &set->regions.items[r], .count = 1}},
                        set, r + 1, NULL, &apart);
    ab_elements_free(set);

    ab_block *blocks = AB_ARENA_NEW(&cutter->arena, ab_block, apart.regions.count);
    for (size_t r = 0; r < apart.regions.count; r++)
        blocks[r] = apart.regions.items[r].block;
    const size_t joined = ab_blocks_coalesce(blocks, apart.regions.count, &cutter->arena);
    size_t count = 0;
    for (size_t b = 0; b < joined; b++) {
        ab_elements_add(cutter, set, &blocks[b], 0);
        count += (size_t)ab_block_count(&blocks[b]);
    }
    ab_elements_free(&apart);
    return count;
}

void ab_elements_free(ab_element_set *set)
{
    forget_index(set);
    free(set->regions.items);
    *set = (ab_element_set){0};
}
