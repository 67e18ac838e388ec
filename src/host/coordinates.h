/* Coordinates for the items of a conflict graph, as if they lay on a grid of up to three dimensions.
 *
 * A coordinate is the signed number of hops from a cut that halves the graph. The next one comes from a cut
 * that halves each group of items with the same coordinates so far. Nothing depends on their being right:
 * they only suggest an order. Moves get none, as they go with the items that they serve. */
#ifndef AB_HOST_COORDINATES_H
#define AB_HOST_COORDINATES_H

#include "host/conflicts.h"

enum { AB_MOST_COORDINATES = 3 };

typedef enum ab_halving {
    /* Programs number their tiles as they lay out their arrays, so this leaves the contiguous dimension last.
     */
    AB_HALVE_BY_TILE,
    /* Between two items that are far apart. This suits any numbering, and finds diagonals that are shorter.
     */
    AB_HALVE_BY_DISTANCE,
    AB_HALVINGS
} ab_halving;

typedef struct ab_coordinates {
    uint32_t rank; /* how many are long enough for a wave to lean along */
    struct ab_dimension {
        int32_t *of;    /* each item, from 0 */
        int32_t extent; /* above them all */
        double slope;   /* how far a dependence reaches in one iteration */
        double bytes;   /* of a typical group with the same coordinates, up to this one */
    } dimensions[AB_MOST_COORDINATES];
} ab_coordinates;

ab_coordinates ab_coordinates_find(const ab_conflicts *conflicts, ab_halving halving);

void ab_coordinates_free(ab_coordinates *coordinates);

#endif
