/* Which addresses of a tile are taken, and when.
 *
 * A segment tree over the moments keeps, for each of its ranges, the addresses that are taken throughout it
 * and those that are taken at some time in it, with neighbours joined. Thousands of variables that are live
 * together are then a few long obstacles in a logarithmic number of lists. */
#ifndef AB_IPU_OCCUPANCY_H
#define AB_IPU_OCCUPANCY_H

#include "executable/live_ranges.h"

typedef struct ab_occupancy ab_occupancy;

/* Every interval that it is given must end before `moment_count`. */
ab_occupancy *ab_occupancy_create(uint64_t moment_count);
void ab_occupancy_destroy(ab_occupancy *self);

/* Frees all addresses. A life must then be chosen again. */
void ab_occupancy_clear(ab_occupancy *self);

/* Chooses the life that the calls below are about, which must last until they are done. */
void ab_occupancy_choose(ab_occupancy *self, const ab_live_range *life);

/* The lowest address from `from` on with `bytes` free for all of the life. It is a multiple of `alignment`,
 * which is a multiple of AB_LEAST_ALIGNMENT. */
uint64_t ab_occupancy_find(ab_occupancy *self, uint64_t from, uint64_t bytes, uint64_t alignment);

/* Takes addresses [begin, end) for the life. Unless `is_lasting`, that is forgotten at the next choice. */
void ab_occupancy_take(ab_occupancy *self, uint64_t begin, uint64_t end, bool is_lasting);

#endif
