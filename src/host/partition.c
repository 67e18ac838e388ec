/* Recursive bisection. The items of a piece are listed in two ways, and whichever list can be cut in two
 * across fewer conflicts is taken:
 *  - by tile, which slices a grid across its first dimension, as programs number their tiles row by row;
 *  - by distance from one end of the piece, which cuts across its longest dimension, whatever its shape.
 *
 * The cells come out along a curve that fills the graph. */
#include "host/partition.h"

#include <math.h>
#include <string.h>

typedef struct bisector {
    const ab_conflicts *conflicts;
    const float *weights;
    double cell_bytes;
    uint32_t *queue, *spare;
    uint32_t *marks; /* `mark` is on the items of the piece in hand that a pass has yet to reach */
    uint32_t mark;
    ab_partition partition;
} bisector;

static void mark_all(bisector *self, const uint32_t *items, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        self->marks[items[i]] = self->mark;
}

/* Searches breadth first from queue[begin, end). Returns the new end, and where the furthest items begin. */
static uint32_t search(bisector *self, uint32_t begin, uint32_t end, uint32_t *furthest)
{
    const ab_conflicts *conflicts = self->conflicts;
    for (uint32_t at = begin; at < end; at++)
        self->marks[self->queue[at]] = 0;
    *furthest = begin;
    for (uint32_t at = begin, front_end = end; at < end; at++) {
        if (at == front_end) {
            *furthest = at;
            front_end = end;
        }
        const uint32_t item = self->queue[at];
        for (uint32_t n = conflicts->first[item]; n < conflicts->first[item + 1]; n++) {
            const uint32_t next = conflicts->neighbours[n];
            if (self->marks[next] == self->mark) {
                self->marks[next] = 0;
                self->queue[end++] = next;
            }
        }
    }
    return end;
}

/* Lists each connected part of the piece in the queue. Searching back from the whole of the far side, rather
 * than from one item, gives flat fronts. */
static void list_by_distance(bisector *self, const uint32_t *piece, uint32_t count)
{
    uint32_t *queue = self->queue;
    self->mark++;
    mark_all(self, piece, count);
    for (uint32_t i = 0, done = 0, furthest; i < count; i++) {
        if (self->marks[piece[i]] != self->mark)
            continue;
        queue[done] = piece[i];
        const uint32_t end = search(self, done, done + 1, &furthest);
        mark_all(self, queue + done, end - done);
        memmove(queue + done, queue + furthest, (end - furthest) * sizeof *queue);
        search(self, done, done + end - furthest, &furthest);

        for (uint32_t low = done, high = end - 1; low < high; low++, high--) {
            const uint32_t held = queue[low];
            queue[low] = queue[high];
            queue[high] = held;
        }
        done = end;
    }
}

typedef struct cut {
    uint32_t at;
    double badness;
} cut;

/* The best place to cut the list, for `wanted` of its `weight` to come first. */
static cut find_cut(bisector *self, const uint32_t *list, uint32_t count, double weight, double wanted)
{
    const ab_conflicts *conflicts = self->conflicts;
    const uint32_t later = ++self->mark;
    mark_all(self, list, count);
    const uint32_t earlier = ++self->mark;

    /* Keeping away from the very ends bounds the depth however uneven the weights are. */
    const uint32_t margin = count / 64 + 1;
    const double tolerance = fmin(wanted, weight - wanted) / 2;
    cut best = {margin, INFINITY};
    double before = 0;
    int64_t crossing = 0;
    for (uint32_t i = 0; i + margin < count && before <= wanted + tolerance; i++) {
        for (uint32_t n = conflicts->first[list[i]]; n < conflicts->first[list[i] + 1]; n++) {
            const uint32_t mark = self->marks[conflicts->neighbours[n]];
            crossing += (mark == later) - (mark == earlier);
        }
        self->marks[list[i]] = earlier;
        before += self->weights[list[i]];

        /* A cut across nothing is worth some imbalance, but beyond the tolerance balance comes first. */
        const double error = fabs(before - wanted) / tolerance;
        const double badness = error > 1 ? 1e30 * error : ((double)crossing + 0.01) * (1 + 4 * error * error);
        if (i + 1 >= margin && badness < best.badness)
            best = (cut){i + 1, badness};
    }
    return best;
}

/* Moves the first `at` items of the queue to the front of the piece, keeping both sides in order of tile. */
static void take_queue(bisector *self, uint32_t *piece, uint32_t count, uint32_t at)
{
    self->mark++;
    mark_all(self, self->queue, at);
    for (uint32_t i = 0, left = 0, right = at; i < count; i++)
        self->spare[self->marks[piece[i]] == self->mark ? left++ : right++] = piece[i];
    memcpy(piece, self->spare, count * sizeof *piece);
}

/* `piece` is in order of tile. */
static void bisect(bisector *self, uint32_t *piece, uint32_t count, uint32_t first_part, uint32_t parts)
{
    double weight = 0, bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        weight += self->weights[piece[i]];
        bytes += self->conflicts->items[piece[i]].bytes;
    }
    if (count < 2 || (parts == 1 && bytes <= self->cell_bytes)) {
        for (uint32_t i = 0; i < count; i++)
            self->partition.cells[piece[i]] = (uint32_t)self->partition.cell_parts.count;
        AB_PUSH(&self->partition.cell_parts, first_part);
        return;
    }

    const uint32_t left_parts = parts / 2;
    const double wanted = parts == 1 ? weight / 2 : weight * left_parts / parts;
    cut chosen = find_cut(self, piece, count, weight, wanted);
    list_by_distance(self, piece, count);
    const cut across = find_cut(self, self->queue, count, weight, wanted);
    if (across.badness < chosen.badness) {
        chosen = across;
        take_queue(self, piece, count, across.at);
    }
    bisect(self, piece, chosen.at, first_part, AB_MAX(left_parts, 1));
    bisect(self, piece + chosen.at, count - chosen.at, first_part + left_parts, parts - left_parts);
}

ab_partition ab_partition_items(const ab_conflicts *conflicts, const float *weights, uint32_t parts,
                                double cell_bytes)
{
    const uint32_t total = conflicts->count;
    bisector self = {conflicts,
                     weights,
                     cell_bytes,
                     AB_NEW(uint32_t, total),
                     AB_NEW(uint32_t, total),
                     AB_NEW(uint32_t, total),
                     .partition.cells = AB_NEW(uint32_t, total)};
    uint32_t *piece = AB_NEW(uint32_t, total), count = 0;
    for (uint32_t i = 0; i < total; i++)
        if (weights[conflicts->by_home[i]] > 0)
            piece[count++] = conflicts->by_home[i];
    bisect(&self, piece, count, 0, parts);
    free(piece);
    free(self.queue);
    free(self.spare);
    free(self.marks);
    return self.partition;
}

void ab_partition_free(ab_partition *partition)
{
    free(partition->cells);
    free(partition->cell_parts.items);
}
