#include "optimise/member_finder.h"

static int64_t middle_of(const ab_block *block)
{
    int64_t middle = block->offset;
    for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; axis++)
        middle += axis->extent / 2 * axis->stride;
    return middle;
}

ab_member_finder ab_member_finder_create(const ab_optimised *program, const ab_family_plan *plan,
                                         size_t field)
{
    ab_member_finder finder = {.middles = AB_NEW(int64_t, plan->family->member_count)};
    ab_regions regions = {0};
    for (size_t m = 0; m < plan->family->member_count; m++) {
        const ab_block *block = ab_main_block(&ab_member_field(program, plan, m, field)->view);
        if (block) {
            finder.middles[m] = middle_of(block);
            ab_regions_add(&regions, &finder.arena, block, m);
        }
    }
    finder.index = ab_region_index_create(regions.items, regions.count);
    free(regions.items);
    return finder;
}

void ab_member_finder_destroy(ab_member_finder *finder)
{
    ab_region_index_destroy(finder->index);
    ab_arena_free(&finder->arena);
    free(finder->middles);
}

typedef struct member_search {
    const int64_t *middles;
    int64_t middle;
    size_t nearest, seen;
} member_search;

static bool note_member(void *context, const ab_region *region)
{
    enum { MOST_SEEN = 128 };
    member_search *self = context;
    if (self->nearest == AB_ABSENT ||
        labs(self->middles[region->owner] - self->middle) < labs(self->middles[self->nearest] - self->middle))
        self->nearest = region->owner;
    return self->middles[self->nearest] != self->middle && ++self->seen < MOST_SEEN;
}

size_t ab_member_find(const ab_member_finder *finder, const ab_view *view)
{
    const ab_block *block = ab_main_block(view);
    if (!block)
        return AB_ABSENT;
    member_search search = {finder->middles, middle_of(block), AB_ABSENT, 0};
    ab_region_index_search(finder->index, &(ab_block){.variable = block->variable, .offset = search.middle},
                           0, note_member, &search);
    if (search.nearest == AB_ABSENT) /* the middle of a contiguous block may be in the halo of its rows */
        ab_region_index_search(finder->index, block, 0, note_member, &search);
    return search.nearest;
}
