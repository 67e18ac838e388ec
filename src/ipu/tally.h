/* A number for each tile, of which few may be in use: listing and clearing cost nothing for the others. */
#ifndef AB_IPU_TALLY_H
#define AB_IPU_TALLY_H

#include "base/memory.h"

#include <stdint.h>

typedef struct ab_tile_tally {
    double *values;
    AB_ARRAY(uint32_t) tiles; /* whose values are above 0, in the order in which they became so */
} ab_tile_tally;

static inline ab_tile_tally ab_tile_tally_create(size_t tiles)
{
    return (ab_tile_tally){.values = AB_NEW(double, tiles)};
}

static inline void ab_tile_tally_free(ab_tile_tally *self)
{
    free(self->values);
    free(self->tiles.items);
}

/* An amount that is not above 0 is ignored. */
static inline void ab_tile_tally_add(ab_tile_tally *self, uint32_t tile, double amount)
{
    if (!(amount > 0))
        return;
    if (self->values[tile] == 0)
        AB_PUSH(&self->tiles, tile);
    self->values[tile] += amount;
}

static inline void ab_tile_tally_clear(ab_tile_tally *self)
{
    while (self->tiles.count)
        self->values[self->tiles.items[--self->tiles.count]] = 0;
}

/* Rounds up, and saturates where sums over all tiles and phases still cannot overflow. */
static inline uint64_t ab_whole_count(double amount)
{
    return (uint64_t)__builtin_ceil(AB_MIN(amount, 0x1p44));
}

#endif
