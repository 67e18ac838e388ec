#include "host/coordinates.h"

#include "base/log.h"

#include <math.h>
#include <string.h>

#define UNREACHED INT32_MAX

/* How much thinner its groups must be, for a coordinate from a side to replace one from a cut. */
static const double side_must_gain = 1.3;

typedef struct surveyor {
    const ab_conflicts *conflicts;
    uint32_t count;   /* of sites, which are the items other than moves */
    uint32_t *sites;  /* by group and then by tile */
    uint32_t *groups; /* of each item */
    uint32_t *queue;
    int32_t *hops[2]; /* of each item, from two sets of items */
    bool *is_upper;   /* of each site */
} surveyor;

static bool is_site(const surveyor *self, uint32_t item)
{
    return self->conflicts->items[item].kind != AB_ITEM_MOVE;
}

/* Searches breadth first from the first `count` items of the queue, through those that are UNREACHED. */
static void spread(const surveyor *self, int32_t *hops, uint32_t count)
{
    const ab_conflicts *conflicts = self->conflicts;
    for (uint32_t at = 0; at < count; at++)
        hops[self->queue[at]] = 0;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t item = self->queue[at];
        for (uint32_t n = conflicts->first[item]; n < conflicts->first[item + 1]; n++)
            if (hops[conflicts->neighbours[n]] == UNREACHED) {
                hops[conflicts->neighbours[n]] = hops[item] + 1;
                self->queue[count++] = conflicts->neighbours[n];
            }
    }
}

static void count_hops(const surveyor *self, int32_t *hops, uint32_t count)
{
    for (uint32_t i = 0; i < self->conflicts->count; i++)
        hops[i] = UNREACHED;
    spread(self, hops, count);
}

static uint32_t end_of_group(const surveyor *self, uint32_t begin)
{
    uint32_t end = begin;
    while (end < self->count && self->groups[self->sites[end]] == self->groups[self->sites[begin]])
        end++;
    return end;
}

/* ---- Distances: each leaves a number from 0 to twice the items for each site ---- */

/* Cuts each group near its middle, where fewest of the conflicts of its homes would cross. */
static void halve_by_tile(const surveyor *self)
{
    const ab_conflicts *conflicts = self->conflicts;
    int64_t *crossing = AB_NEW(int64_t, conflicts->count + 1); /* a cut just before each home */
    for (uint32_t i = 0; i < conflicts->count; i++)
        for (uint32_t n = conflicts->first[i]; n < conflicts->first[i + 1]; n++)
            crossing[conflicts->homes[i] + 1] +=
                AB_COMPARE(conflicts->homes[conflicts->neighbours[n]], conflicts->homes[i]);
    for (uint32_t home = 0; home < conflicts->count; home++)
        crossing[home + 1] += crossing[home];

    for (uint32_t begin = 0, end; begin < self->count; begin = end) {
        end = end_of_group(self, begin);
        const uint32_t middle = begin + (end - begin) / 2,
                       reach = end - begin == self->count ? self->count / 8 : 0;
        uint32_t cut = conflicts->homes[self->sites[middle]];
        for (uint32_t s = middle - reach; s < middle + reach; s++)
            if (crossing[conflicts->homes[self->sites[s]]] < crossing[cut])
                cut = conflicts->homes[self->sites[s]];
        for (uint32_t s = begin; s < end; s++)
            self->is_upper[self->sites[s]] = conflicts->homes[self->sites[s]] >= cut;
    }
    free(crossing);
}

/* By which of the two ends of the largest group an item is nearer to. */
static void halve_by_distance(const surveyor *self)
{
    uint32_t first = 0, last = 0;
    for (uint32_t begin = 0, end; begin < self->count; begin = end) {
        end = end_of_group(self, begin);
        if (end - begin > last - first) {
            first = begin;
            last = end;
        }
    }
    for (uint32_t turn = 0, from = self->sites[first]; turn < 3; turn++) {
        int32_t *hops = self->hops[turn % 2];
        self->queue[0] = from;
        count_hops(self, hops, 1);
        for (uint32_t s = first; s < last; s++)
            if (hops[self->sites[s]] != UNREACHED && hops[self->sites[s]] > hops[from])
                from = self->sites[s];
    }
    for (uint32_t s = 0; s < self->count; s++)
        self->is_upper[self->sites[s]] = self->hops[1][self->sites[s]] < self->hops[0][self->sites[s]];
}

static void measure_from_cut(const surveyor *self, ab_halving halving, int32_t *of)
{
    (halving == AB_HALVE_BY_TILE ? halve_by_tile : halve_by_distance)(self);
    for (int side = 0; side < 2; side++) {
        uint32_t count = 0;
        for (uint32_t s = 0; s < self->count; s++)
            if (self->is_upper[self->sites[s]] == side)
                self->queue[count++] = self->sites[s];
        count_hops(self, self->hops[side], count);
    }
    const int32_t total = (int32_t)self->conflicts->count;
    for (const uint32_t *item = self->sites; item < self->sites + self->count; item++) {
        const int32_t hops = AB_MIN(self->hops[!self->is_upper[*item]][*item], total);
        of[*item] = self->is_upper[*item] ? total + hops : total - hops;
    }
}

/* Queues the sites of each group that are most hops away, and returns how many. */
static uint32_t queue_furthest(const surveyor *self, const int32_t *hops)
{
    uint32_t count = 0;
    for (uint32_t begin = 0, end; begin < self->count; begin = end) {
        end = end_of_group(self, begin);
        int32_t most = 0;
        for (uint32_t s = begin; s < end; s++)
            most = AB_MAX(most, hops[self->sites[s]]);
        for (uint32_t s = begin; s < end; s++)
            if (hops[self->sites[s]] == most)
                self->queue[count++] = self->sites[s];
    }
    return count;
}

/* From the side that is furthest from the first home of each group. */
static void measure_from_side(const surveyor *self, int32_t *of)
{
    const uint32_t *homes = self->conflicts->homes;
    uint32_t count = 0;
    for (uint32_t begin = 0, end; begin < self->count; begin = end) {
        end = end_of_group(self, begin);
        for (uint32_t s = begin; s < end && homes[self->sites[s]] == homes[self->sites[begin]]; s++)
            self->queue[count++] = self->sites[s];
    }
    count_hops(self, self->hops[0], count);
    count_hops(self, self->hops[1], queue_furthest(self, self->hops[0]));
    for (const uint32_t *item = self->sites; item < self->sites + self->count; item++)
        of[*item] = AB_MIN(self->hops[1][*item], (int32_t)self->conflicts->count);
}

/* ---- From distances to a dimension ---- */

/* Replaces the sites' numbers by their ranks, and gives each move a neighbour's. */
static void close_gaps(const surveyor *self, ab_dimension *dimension)
{
    const ab_conflicts *conflicts = self->conflicts;
    const size_t range = 2 * (size_t)conflicts->count + 1;
    int32_t *of = dimension->of, *ranks = AB_NEW(int32_t, range);
    for (uint32_t s = 0; s < self->count; s++)
        ranks[of[self->sites[s]]] = 1;
    dimension->extent = 0;
    for (size_t at = 0; at < range; at++)
        ranks[at] = ranks[at] ? dimension->extent++ : 0;
    for (uint32_t s = 0; s < self->count; s++)
        of[self->sites[s]] = ranks[of[self->sites[s]]];
    free(ranks);

    for (uint32_t i = 0; i < conflicts->count; i++)
        for (uint32_t n = conflicts->first[i]; !is_site(self, i) && n < conflicts->first[i + 1]; n++)
            if (is_site(self, conflicts->neighbours[n])) {
                of[i] = of[conflicts->neighbours[n]];
                break;
            }
}

/* Hops round a ring go both ways at once, so the middle half of their range falls apart into two like pieces.
 * If it does, this puts one branch after the other. */
static void unfold(const surveyor *self, ab_dimension *dimension)
{
    const ab_conflicts *conflicts = self->conflicts;
    const int32_t margin = (dimension->extent + 3) / 4;
    int32_t *of = dimension->of, *reached = self->hops[0];
    uint32_t inside = 0, in_first = 0;
    for (uint32_t i = 0; i < conflicts->count; i++) {
        const bool is_inside = of[i] >= margin && of[i] < dimension->extent - margin;
        reached[i] = is_inside || !is_site(self, i) ? UNREACHED : -1;
        if (is_inside && is_site(self, i) && inside++ == 0)
            self->queue[0] = i;
    }
    spread(self, reached, inside > 0);
    for (uint32_t s = 0; s < self->count; s++)
        in_first += reached[self->sites[s]] >= 0 && reached[self->sites[s]] != UNREACHED;
    if (inside == 0 || 3 * in_first < inside || 3 * in_first > 2 * inside)
        return;

    uint32_t count = 0;
    for (uint32_t s = 0; s < self->count; s++)
        if (reached[self->sites[s]] == UNREACHED)
            self->queue[count++] = self->sites[s];
    count_hops(self, self->hops[1], count);
    count = 0;
    for (uint32_t s = 0; s < self->count; s++)
        if (reached[self->sites[s]] >= 0 && reached[self->sites[s]] != UNREACHED)
            self->queue[count++] = self->sites[s];
    count_hops(self, self->hops[0], count);
    for (const uint32_t *item = self->sites; item < self->sites + self->count; item++)
        if (self->hops[1][*item] < self->hops[0][*item])
            of[*item] = 2 * dimension->extent - 1 - of[*item];
    close_gaps(self, dimension);
    for (uint32_t i = 0; i < conflicts->count; i++)
        for (uint32_t n = conflicts->first[i]; n < conflicts->first[i + 1]; n++)
            dimension->is_periodic |= 2 * abs(of[i] - of[conflicts->neighbours[n]]) > dimension->extent;
}

/* Follows the highest coordinate that an instance depends on through two iterations. Returns false if even
 * the items in the lowest quarter then depend on the far end. */
static bool measure_slope(const surveyor *self, ab_dimension *dimension)
{
    const ab_conflicts *conflicts = self->conflicts;
    int32_t *first = self->hops[0], *second = self->hops[1];
    for (uint32_t i = 0; i < conflicts->count; i++)
        first[i] = is_site(self, i) ? dimension->of[i] : -dimension->extent;
    for (int iteration = 0; iteration < 2; iteration++) {
        int32_t *reach = self->hops[iteration];
        for (uint32_t i = 0; i < conflicts->count; i++)
            for (uint32_t n = conflicts->first[i]; n < conflicts->first[i + 1]; n++) {
                const uint32_t other = conflicts->neighbours[n];
                const int32_t next = reach[other] + ab_dimension_wrap(dimension, i, other);
                if ((iteration || other < i) && next > reach[i])
                    reach[i] = AB_MIN(next, 2 * dimension->extent);
            }
        if (iteration == 0)
            memcpy(second, first, conflicts->count * sizeof *first);
    }
    double count = 0, advance = 0, reach = 0;
    for (const uint32_t *item = self->sites; item < self->sites + self->count; item++)
        if (4 * dimension->of[*item] < dimension->extent) {
            count++;
            advance += second[*item] - first[*item];
            reach += second[*item];
        }
    dimension->slope = advance / count;
    return advance > 0 && reach / count < dimension->extent - 1;
}

/* Sorts the sites into the queue by the new coordinate, and then as they were. */
static void sort_by(const surveyor *self, const ab_dimension *dimension)
{
    uint32_t *next = AB_NEW(uint32_t, (size_t)dimension->extent + 1);
    for (uint32_t s = 0; s < self->count; s++)
        next[dimension->of[self->sites[s]] + 1]++;
    for (int32_t at = 0; at < dimension->extent; at++)
        next[at + 1] += next[at];
    for (uint32_t s = 0; s < self->count; s++)
        self->queue[next[dimension->of[self->sites[s]]]++] = self->sites[s];
    free(next);
}

static uint32_t end_of_subgroup(const surveyor *self, const ab_dimension *dimension, uint32_t begin)
{
    const uint32_t first = self->queue[begin];
    uint32_t end = begin;
    while (end < self->count && self->groups[self->queue[end]] == self->groups[first] &&
           dimension->of[self->queue[end]] == dimension->of[first])
        end++;
    return end;
}

/* Returns what a front would hold for each iteration of its depth, or infinity if the dimension is of no use.
 */
static double complete(const surveyor *self, ab_dimension *dimension)
{
    close_gaps(self, dimension);
    unfold(self, dimension);
    if (!measure_slope(self, dimension))
        return INFINITY;
    sort_by(self, dimension);
    double squares = 0;
    for (uint32_t begin = 0, end; begin < self->count; begin = end) {
        end = end_of_subgroup(self, dimension, begin);
        squares += (double)(end - begin) * (end - begin);
    }
    dimension->bytes = self->conflicts->footprint * squares / self->count / self->count;
    return dimension->bytes * dimension->slope;
}

static void split_groups(const surveyor *self, const ab_dimension *dimension)
{
    sort_by(self, dimension);
    for (uint32_t begin = 0, end; begin < self->count; begin = end) {
        end = end_of_subgroup(self, dimension, begin);
        for (uint32_t s = begin; s < end; s++)
            self->groups[self->queue[s]] = begin;
    }
    memcpy(self->sites, self->queue, self->count * sizeof *self->sites);
}

/* Returns false, with nothing to free, if there is no further dimension. */
static bool find_dimension(const surveyor *self, ab_halving halving, bool is_first, ab_dimension *found)
{
    ab_dimension cut = {.of = AB_NEW(int32_t, self->conflicts->count)},
                 side = {.of = AB_NEW(int32_t, self->conflicts->count)};
    measure_from_cut(self, halving, cut.of);
    const double by_cut = complete(self, &cut);
    double by_side = INFINITY;
    if (!is_first || halving != AB_HALVE_BY_TILE) {
        measure_from_side(self, side.of);
        by_side = side_must_gain * complete(self, &side);
    }
    *found = by_side < by_cut ? side : cut;
    const bool is_found = !isinf(fmin(by_cut, by_side));
    found->of = is_found ? ab_duplicate(found->of, self->conflicts->count * sizeof *found->of) : NULL;
    free(cut.of);
    free(side.of);
    return is_found;
}

ab_coordinates ab_coordinates_find(const ab_conflicts *conflicts, ab_halving halving)
{
    const uint32_t total = conflicts->count;
    surveyor self = {conflicts,
                     0,
                     AB_NEW(uint32_t, total),
                     AB_NEW(uint32_t, total),
                     AB_NEW(uint32_t, total),
                     {AB_NEW(int32_t, total), AB_NEW(int32_t, total)},
                     AB_NEW(bool, total)};
    for (uint32_t i = 0; i < total; i++)
        if (is_site(&self, conflicts->by_home[i]))
            self.sites[self.count++] = conflicts->by_home[i];

    ab_coordinates found = {0};
    for (ab_dimension *next = found.dimensions; found.rank < AB_MOST_COORDINATES && self.count > 0 &&
                                                find_dimension(&self, halving, found.rank == 0, next);
         next++) {
        split_groups(&self, next);
        ab_log(AB_LOG_DEBUG, "  by %s, coordinate %u has %d values%s of %.0f KiB, and a slope of %.1f",
               halving == AB_HALVE_BY_TILE ? "tile" : "distance", found.rank, next->extent,
               next->is_periodic ? " in a ring" : "", next->bytes / 1024, next->slope);
        found.rank++;
    }
    free(self.sites);
    free(self.groups);
    free(self.queue);
    free(self.hops[0]);
    free(self.hops[1]);
    free(self.is_upper);
    return found;
}

void ab_coordinates_free(ab_coordinates *coordinates)
{
    for (size_t d = 0; d < coordinates->rank; d++)
        free(coordinates->dimensions[d].of);
}
