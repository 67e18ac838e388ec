/* Coordinates for the items of a conflict graph, as if they lay on a grid of up to three dimensions.
 *
 * A coordinate counts the hops from a side of the graph, or from a cut through it. The next one does the same
 * across each group of items with the same coordinates so far. Nothing depends on their being right: they
 * only suggest an order. A move has those of an item that it serves. */
#ifndef AB_HOST_COORDINATES_H
#define AB_HOST_COORDINATES_H

#include "host/conflicts.h"

enum { AB_MOST_COORDINATES = 3 };

/* Where the cuts go. */
typedef enum ab_halving {
    /* Programs number their tiles as they lay out their arrays, so this leaves the contiguous dimension last.
     */
    AB_HALVE_BY_TILE,
    /* Between two items that are far apart. This suits any numbering, and finds diagonals, which are thinner.
     */
    AB_HALVE_BY_DISTANCE,
    AB_HALVINGS
} ab_halving;

typedef struct ab_dimension {
    int32_t *of;      /* each item, from 0 */
    int32_t extent;   /* above them all */
    bool is_periodic; /* its two ends are neighbours */
    double slope;     /* how far a dependence reaches in one iteration */
    double bytes;     /* of a typical group with the same coordinates, up to this one */
} ab_dimension;

typedef struct ab_coordinates {
    uint32_t rank; /* how many are long enough for a wave to lean along */
    ab_dimension dimensions[AB_MOST_COORDINATES];
} ab_coordinates;

ab_coordinates ab_coordinates_find(const ab_conflicts *conflicts, ab_halving halving);

void ab_coordinates_free(ab_coordinates *coordinates);

/* What to add to the coordinate of `other` for it to lie beside `item`, if they are neighbours across the
 * ends. */
static inline int32_t ab_dimension_wrap(const ab_dimension *dimension, uint32_t item, uint32_t other)
{
    const int32_t twice = dimension->is_periodic ? 2 * (dimension->of[item] - dimension->of[other]) : 0;
    return twice > dimension->extent    ? dimension->extent
           : twice < -dimension->extent ? -dimension->extent
                                        : 0;
}

#endif
