#include "host/coordinates.h"

#include <string.h>

#define UNREACHED INT32_MAX

typedef struct surveyor {
    const ab_conflicts *conflicts;
    uint32_t count;   /* of the items that are not moves */
    uint32_t *sites;  /* those, by group and then by tile */
    uint32_t *groups; /* of each item */
    uint32_t *queue;
    int32_t *hops[2]; /* of each item, from two sets of items */
} surveyor;

/* Searches breadth first from the first `count` items of the queue. */
static void count_hops(const surveyor *self, int32_t *hops, uint32_t count)
{
    const ab_conflicts *conflicts = self->conflicts;
    for (uint32_t i = 0; i < conflicts->count; i++)
        hops[i] = UNREACHED;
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

static uint32_t end_of_group(const surveyor *self, uint32_t begin)
{
    uint32_t end = begin;
    while (end < self->count && self->groups[self->sites[end]] == self->groups[self->sites[begin]])
        end++;
    return end;
}

/* Cuts each group near its middle, where fewest of the conflicts of its homes would cross. */
static void halve_by_tile(const surveyor *self, bool *is_upper)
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
            is_upper[self->sites[s]] = conflicts->homes[self->sites[s]] >= cut;
    }
    free(crossing);
}

/* By which of the two ends of the largest group an item is nearer to. */
static void halve_by_distance(const surveyor *self, bool *is_upper)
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
        is_upper[self->sites[s]] = self->hops[1][self->sites[s]] < self->hops[0][self->sites[s]];
}

/* Numbers the distinct signed distances of the sites from the cut. */
static void measure_from_cut(const surveyor *self, const bool *is_upper, struct ab_dimension *dimension)
{
    for (int side = 0; side < 2; side++) {
        uint32_t count = 0;
        for (uint32_t s = 0; s < self->count; s++)
            if (is_upper[self->sites[s]] == side)
                self->queue[count++] = self->sites[s];
        count_hops(self, self->hops[side], count);
    }
    const int32_t total = (int32_t)self->conflicts->count;
    int32_t *of = dimension->of, *ranks = AB_NEW(int32_t, 2 * (size_t)total + 1);
    for (uint32_t s = 0; s < self->count; s++) {
        const uint32_t item = self->sites[s];
        const int32_t hops = AB_MIN(self->hops[!is_upper[item]][item], total);
        of[item] = is_upper[item] ? total + hops : total - hops;
        ranks[of[item]] = 1;
    }
    for (int32_t at = 0; at <= 2 * total; at++)
        ranks[at] = ranks[at] ? dimension->extent++ : 0;
    for (uint32_t s = 0; s < self->count; s++)
        of[self->sites[s]] = ranks[of[self->sites[s]]];
    free(ranks);
}

/* Follows the highest coordinate that an instance depends on through two iterations. Returns false if even
 * the items in the lowest quarter then depend on the far end. */
static bool measure_slope(const surveyor *self, struct ab_dimension *dimension)
{
    const ab_conflicts *conflicts = self->conflicts;
    int32_t *first = self->hops[0], *second = self->hops[1];
    memcpy(first, dimension->of, conflicts->count * sizeof *first);
    for (int iteration = 0; iteration < 2; iteration++) {
        int32_t *reach = self->hops[iteration];
        for (uint32_t i = 0; i < conflicts->count; i++)
            for (uint32_t n = conflicts->first[i]; n < conflicts->first[i + 1]; n++)
                if (iteration || conflicts->neighbours[n] < i)
                    reach[i] = AB_MAX(reach[i], reach[conflicts->neighbours[n]]);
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

/* Sorts the sites by the new coordinate as well. Returns the number of sites in a typical one's group. */
static double split_groups(surveyor *self, const struct ab_dimension *dimension)
{
    uint32_t *next = AB_NEW(uint32_t, (size_t)dimension->extent + 1), *sorted = self->queue;
    for (uint32_t s = 0; s < self->count; s++)
        next[dimension->of[self->sites[s]] + 1]++;
    for (int32_t at = 0; at < dimension->extent; at++)
        next[at + 1] += next[at];
    for (uint32_t s = 0; s < self->count; s++)
        sorted[next[dimension->of[self->sites[s]]]++] = self->sites[s];
    memcpy(self->sites, sorted, self->count * sizeof *sorted);
    free(next);

    double squares = 0;
    for (uint32_t begin = 0, end = 0; begin < self->count; begin = end) {
        const uint32_t group = self->groups[sorted[begin]];
        while (end < self->count && self->groups[sorted[end]] == group &&
               dimension->of[sorted[end]] == dimension->of[sorted[begin]])
            self->groups[sorted[end++]] = begin;
        squares += (double)(end - begin) * (end - begin);
    }
    return squares / self->count;
}

ab_coordinates ab_coordinates_find(const ab_conflicts *conflicts, ab_halving halving)
{
    const uint32_t total = conflicts->count;
    surveyor self = {conflicts,
                     0,
                     AB_NEW(uint32_t, total),
                     AB_NEW(uint32_t, total),
                     AB_NEW(uint32_t, total),
                     {AB_NEW(int32_t, total), AB_NEW(int32_t, total)}};
    for (uint32_t i = 0; i < total; i++)
        if (conflicts->items[conflicts->by_home[i]].kind != AB_ITEM_MOVE)
            self.sites[self.count++] = conflicts->by_home[i];

    ab_coordinates found = {0};
    bool *is_upper = AB_NEW(bool, total);
    for (; found.rank < AB_MOST_COORDINATES && self.count > 0; found.rank++) {
        struct ab_dimension *dimension = &found.dimensions[found.rank];
        dimension->of = AB_NEW(int32_t, total);
        (halving == AB_HALVE_BY_TILE ? halve_by_tile : halve_by_distance)(&self, is_upper);
        measure_from_cut(&self, is_upper, dimension);
        if (!measure_slope(&self, dimension))
            break;
        dimension->bytes = conflicts->footprint * split_groups(&self, dimension) / self.count;
    }
    free(is_upper);
    free(self.sites);
    free(self.groups);
    free(self.queue);
    free(self.hops[0]);
    free(self.hops[1]);
    return found;
}

void ab_coordinates_free(ab_coordinates *coordinates)
{
    for (size_t d = 0; d < AB_MOST_COORDINATES; d++)
        free(coordinates->dimensions[d].of);
}
