/* Recursive bisection. A breadth-first search from one end of a piece lists its items by distance, and the
 * list is cut in two. The far end of one search is the start of the next, so long pieces are cut across, and
 * the cells come out along a curve that fills the graph. */
#include "host/partition.h"

#include <string.h>

typedef struct bisector {
    const ab_conflicts *conflicts;
    const float *weights;
    double cell_bytes;
    uint32_t *queue;
    uint32_t *marks; /* `mark` for items of the piece in hand that the search has yet to reach */
    uint32_t mark;
    ab_partition partition;
} bisector;

/* Appends what `start` is connected to in the piece, nearest first, and returns the new length. */
static uint32_t search_from(bisector *self, uint32_t start, uint32_t length)
{
    const ab_conflicts *conflicts = self->conflicts;
    self->marks[start] = 0;
    self->queue[length] = start;
    for (uint32_t at = length++; at < length; at++) {
        const uint32_t item = self->queue[at];
        for (uint32_t n = conflicts->first[item]; n < conflicts->first[item + 1]; n++) {
            const uint32_t next = conflicts->neighbours[n];
            if (self->marks[next] == self->mark) {
                self->marks[next] = 0;
                self->queue[length++] = next;
            }
        }
    }
    return length;
}

/* Lists each connected part of the piece from the end that is furthest from its last item. */
static void sweep(bisector *self, uint32_t *piece, uint32_t count)
{
    self->mark++;
    for (uint32_t i = 0; i < count; i++)
        self->marks[piece[i]] = self->mark;
    for (uint32_t i = 0, done = 0; i < count; i++) {
        if (self->marks[piece[i]] != self->mark)
            continue;
        const uint32_t end = search_from(self, piece[i], done);
        for (uint32_t at = done; at < end; at++)
            self->marks[self->queue[at]] = self->mark;
        search_from(self, self->queue[end - 1], done);

        /* Reversed, it begins near where it did, and so near the piece before it. */
        for (uint32_t low = done, high = end - 1; low < high; low++, high--) {
            const uint32_t held = self->queue[low];
            self->queue[low] = self->queue[high];
            self->queue[high] = held;
        }
        done = end;
    }
    memcpy(piece, self->queue, count * sizeof *piece);
}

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

    sweep(self, piece, count);
    const uint32_t left_parts = parts / 2;
    double wanted = parts == 1 ? weight / 2 : weight * left_parts / parts;
    uint32_t cut = 0;
    /* Keeping the cut away from the very ends bounds the depth however uneven the weights are. */
    const uint32_t margin = count / 64 + 1;
    for (; cut < margin || (cut < count - margin && wanted > self->weights[piece[cut]] / 2); cut++)
        wanted -= self->weights[piece[cut]];
    bisect(self, piece, cut, first_part, AB_MAX(left_parts, 1));
    bisect(self, piece + cut, count - cut, first_part + left_parts, parts - left_parts);
}

ab_partition ab_partition_items(const ab_conflicts *conflicts, const float *weights, uint32_t parts,
                                double cell_bytes)
{
    bisector self = {.conflicts = conflicts,
                     .weights = weights,
                     .cell_bytes = cell_bytes,
                     .queue = AB_NEW(uint32_t, conflicts->count),
                     .marks = AB_NEW(uint32_t, conflicts->count),
                     .partition.cells = AB_NEW(uint32_t, conflicts->count)};
    uint32_t *piece = AB_NEW(uint32_t, conflicts->count), count = 0;
    for (uint32_t i = 0; i < conflicts->count; i++)
        if (weights[i] > 0)
            piece[count++] = i;
    bisect(&self, piece, count, 0, parts);
    free(piece);
    free(self.queue);
    free(self.marks);
    return self.partition;
}

void ab_partition_free(ab_partition *partition)
{
    free(partition->cells);
    free(partition->cell_parts.items);
}
