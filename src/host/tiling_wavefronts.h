/* Wavefronts: a tiling for wide grids, of two or three dimensions.
 *
 *   time ^    \  /\  /\  /
 *        |     \/  \/  \/
 *        |     /\  /\  /\
 *        +----------------> y
 *
 * The second coordinate and time are cut into diamonds, and the third, if need be, into leaning slabs.
 * Through each such column a leaning front sweeps along the first coordinate, so only the front has to be in
 * cache. Diamonds use it 1.4 times as often as parallelograms of the same area would.
 *
 * An instance's place along each direction is the greatest of its own and those of all that it follows, so
 * the order is valid whatever the coordinates are. A move goes with the item that it follows.
 *
 * A column may begin as soon as those below it are a few fronts ahead. It is one thread's, or else a team's
 * that shares a cache; its threads then follow each other through neighbouring fronts, which can be larger.
 */
#ifndef AB_HOST_TILING_WAVEFRONTS_H
#define AB_HOST_TILING_WAVEFRONTS_H

#include "host/coordinates.h"
#include "host/tiling.h"

typedef struct ab_wavefronts {
    uint32_t iterations, teams;
    int32_t widths[AB_MOST_COORDINATES]; /* of a front, a diamond and a slab; 0 for a dimension left whole */
} ab_wavefronts;

/* Completes a shape that has its teams, to read memory least often while a front stays within `cache_bytes`.
 * Returns how often that is for each byte in an iteration, or infinity if no front fits. */
double ab_wavefronts_choose(ab_wavefronts *shape, const ab_conflicts *conflicts,
                            const ab_coordinates *coordinates, uint64_t repeats, double cache_bytes);

ab_tiling ab_tile_wavefronts(const ab_host *host, const ab_conflicts *conflicts,
                             const ab_coordinates *coordinates, ab_wavefronts shape);

#endif
