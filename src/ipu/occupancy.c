#include "ipu/occupancy.h"

#include "ipu/planner.h"

#include <string.h>

typedef struct range {
    uint64_t begin, end;
} range;

/* Ascending, with gaps between them. */
typedef AB_ARRAY(range) ranges;

typedef struct node {
    struct node *halves[2]; /* NULL until something is taken in only a part of this node's moments */
    ranges throughout;      /* without what is taken throughout a node above */
    ranges sometime;        /* likewise; it includes the former */
} node;

struct ab_occupancy {
    ab_interval moments;
    AB_ARRAY(node *) nodes; /* the root first; those from `used` on wait for another tile */
    size_t used;

    const ab_live_range *life;
    ranges recent; /* taken since the life was chosen */
    AB_ARRAY(const ranges *) obstacles;
};

/* ---- Lists of ranges ---- */

static size_t first_ending_after(const ranges *list, uint64_t address)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (list->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void unite(ranges *list, range added)
{
    const size_t first = added.begin ? first_ending_after(list, added.begin - 1) : 0;
    size_t end = first;
    for (; end < list->count && list->items[end].begin <= added.end; end++)
        added = (range){AB_MIN(added.begin, list->items[end].begin), AB_MAX(added.end, list->items[end].end)};
    AB_RESERVE(list, list->count + 1);
    if (end != first + 1)
        memmove(list->items + first + 1, list->items + end, (list->count - end) * sizeof added);
    list->count = list->count + first + 1 - end;
    list->items[first] = added;
}

/* ---- The tree ---- */

static node *add_node(ab_occupancy *self)
{
    if (self->used == self->nodes.count)
        AB_PUSH(&self->nodes, AB_NEW(node, 1));
    node *added = self->nodes.items[self->used++];
    added->halves[0] = added->halves[1] = NULL;
    added->throughout.count = added->sometime.count = 0;
    return added;
}

/* A node's moments, and the intervals of the life that reach into them. */
typedef struct reach {
    ab_interval moments;
    const ab_interval *intervals;
    size_t count;
} reach;

static reach whole_reach(const ab_occupancy *self)
{
    const ab_live_range *life = self->life;
    return life->is_endless ? (reach){self->moments, &self->moments, 1}
                            : (reach){self->moments, life->intervals.items, life->intervals.count};
}

static bool is_covered(const reach *at)
{
    return at->count == 1 && at->intervals->first <= at->moments.first &&
           at->intervals->last >= at->moments.last;
}

static void halve(const reach *at, reach halves[2])
{
    const uint64_t middle = at->moments.first + (at->moments.last - at->moments.first) / 2;
    size_t early = 0;
    while (early < at->count && at->intervals[early].first <= middle)
        early++;
    const size_t late = early - (early > 0 && at->intervals[early - 1].last > middle);
    halves[0] = (reach){{at->moments.first, middle}, at->intervals, early};
    halves[1] = (reach){{middle + 1, at->moments.last}, at->intervals + late, at->count - late};
}

static void gather(ab_occupancy *self, const node *from, const reach *at)
{
    const ranges *list = is_covered(at) ? &from->sometime : &from->throughout;
    if (list->count > 0)
        AB_PUSH(&self->obstacles, list);
    if (is_covered(at) || at->count == 0 || (!from->halves[0] && !from->halves[1]))
        return;
    reach halves[2];
    halve(at, halves);
    for (int h = 0; h < 2; h++)
        if (from->halves[h] && halves[h].count > 0)
            gather(self, from->halves[h], &halves[h]);
}

static void record(ab_occupancy *self, node *into, const reach *at, range taken)
{
    unite(&into->sometime, taken);
    if (is_covered(at)) {
        unite(&into->throughout, taken);
        return;
    }
    reach halves[2];
    halve(at, halves);
    for (int h = 0; h < 2; h++)
        if (halves[h].count > 0) {
            into->halves[h] = into->halves[h] ? into->halves[h] : add_node(self);
            record(self, into->halves[h], &halves[h], taken);
        }
}

ab_occupancy *ab_occupancy_create(uint64_t moment_count)
{
    ab_occupancy *self = AB_NEW(ab_occupancy, 1);
    self->moments.last = AB_MAX(moment_count, 1) - 1;
    add_node(self);
    return self;
}

void ab_occupancy_destroy(ab_occupancy *self)
{
    for (size_t n = 0; n < self->nodes.count; n++) {
        free(self->nodes.items[n]->throughout.items);
        free(self->nodes.items[n]->sometime.items);
        free(self->nodes.items[n]);
    }
    free(self->nodes.items);
    free(self->recent.items);
    free(self->obstacles.items);
    free(self);
}

void ab_occupancy_clear(ab_occupancy *self)
{
    self->used = 0;
    add_node(self);
}

void ab_occupancy_choose(ab_occupancy *self, const ab_live_range *life)
{
    self->life = life;
    self->recent.count = self->obstacles.count = 0;
    const reach all = whole_reach(self);
    gather(self, self->nodes.items[0], &all);
    AB_PUSH(&self->obstacles, &self->recent);
}

uint64_t ab_occupancy_find(ab_occupancy *self, uint64_t from, uint64_t bytes, uint64_t alignment)
{
    /* Goes round the lists until the address has suited them all in a row. */
    from = ab_round_up(from, alignment);
    for (size_t o = 0, suited = 0; suited < self->obstacles.count;
         o = (o + 1) % self->obstacles.count, suited++) {
        const ranges *list = self->obstacles.items[o];
        for (size_t r = first_ending_after(list, from);
             r < list->count && list->items[r].begin < from + bytes; r++) {
            from = AB_MAX(from, ab_round_up(list->items[r].end, alignment));
            suited = 0;
        }
    }
    return from;
}

void ab_occupancy_take(ab_occupancy *self, uint64_t begin, uint64_t end, bool is_lasting)
{
    const range taken = {begin, ab_round_up(end, AB_LEAST_ALIGNMENT)}; /* nothing fits in the padding */
    if (begin == end)
        return;
    unite(&self->recent, taken);
    const reach all = whole_reach(self);
    if (is_lasting)
        record(self, self->nodes.items[0], &all, taken);
}
