#include "executable/hazards.h"

/* An index cannot grow. So once there are more new regions than this, they get one, together with each latest
 * run that is no longer than they and the runs after it. */
enum { MOST_UNINDEXED = 16 };

typedef struct ab_indexed_run {
    size_t begin, end;
    ab_region_index *index;
} ab_indexed_run;

void ab_hazards_record(ab_hazards *hazards, const ab_block *block, ab_use use, size_t owner)
{
    if (use != AB_USE_DISCARD)
        ab_regions_add(ab_use_may_write(use) ? &hazards->writes.regions : &hazards->reads.regions,
                       &hazards->arena, block, owner);
}

static void free_index(ab_growing_index *set)
{
    for (size_t r = 0; r < set->runs.count; r++)
        ab_region_index_destroy(set->runs.items[r].index);
    free(set->runs.items);
    free(set->regions.items);
}

void ab_hazards_free(ab_hazards *hazards)
{
    free_index(&hazards->reads);
    free_index(&hazards->writes);
    ab_arena_free(&hazards->arena);
}

/* Returns the first region that is still in no index. */
static size_t index_newest(ab_growing_index *set)
{
    const size_t end = set->regions.count;
    size_t begin = set->runs.count ? set->runs.items[set->runs.count - 1].end : 0;
    if (end - begin <= MOST_UNINDEXED)
        return begin;
    while (set->runs.count && begin - set->runs.items[set->runs.count - 1].begin <= end - begin) {
        const ab_indexed_run *last = &set->runs.items[--set->runs.count];
        begin = last->begin;
        ab_region_index_destroy(last->index);
    }
    AB_PUSH(&set->runs,
            (ab_indexed_run){begin, end, ab_region_index_create(set->regions.items + begin, end - begin)});
    return end;
}

typedef struct search {
    const ab_block *block;
    size_t least_owner;
    ab_hazard_visitor *visit;
    void *context;
    ab_hazard_kind kind;
} search;

static bool report(void *context, const ab_region *region)
{
    const search *self = context;
    return self->visit && self->visit(self->context, self->kind, region);
}

static bool search_in(search *self, ab_growing_index *set, ab_hazard_kind kind)
{
    self->kind = kind;
    for (size_t r = index_newest(set); r < set->regions.count; r++) {
        const ab_region *region = &set->regions.items[r];
        if (region->owner >= self->least_owner && ab_block_overlaps(self->block, &region->block, NULL) &&
            !report(self, region))
            return false;
    }
    for (size_t r = 0; r < set->runs.count; r++)
        if (!ab_region_index_search(set->runs.items[r].index, self->block, self->least_owner, report, self))
            return false;
    return true;
}

bool ab_hazards_search(ab_hazards *hazards, const ab_block *block, ab_use use, size_t least_owner,
                       ab_hazard_visitor *visit, void *context)
{
    search self = {block, least_owner, visit, context, AB_HAZARD_NONE};
    if (!ab_use_may_write(use))
        return use == AB_USE_DISCARD || search_in(&self, &hazards->writes, AB_HAZARD_READS_WRITTEN);
    return search_in(&self, &hazards->reads, AB_HAZARD_WRITES_READ) &&
           search_in(&self, &hazards->writes, AB_HAZARD_WRITES_WRITTEN);
}
