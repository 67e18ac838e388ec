/* What one tile's part of a product or a convolution costs. */
#ifndef AB_OPS_TILING_ESTIMATE_H
#define AB_OPS_TILING_ESTIMATE_H

#include "ops/tiling/contraction.h"
#include "ops/tiling/costs.h"

typedef enum ab_method {
    AB_METHOD_SLIDING, /* the matrix unit holds the right factor, a tap at a time, and the left passes */
    AB_METHOD_PATCHES, /* the same, but the input arrives with a row for each output and all its taps */
    AB_METHOD_SWAPPED, /* it arrives likewise, and is held while the right factor passes */
    AB_METHOD_VECTORS, /* without the matrix unit */
    AB_METHODS
} ab_method;

/* The elements of each operand that a tile has for a part, which is so many iterations of each loop, and its
 * cycles by each method. */
typedef struct ab_part_cost {
    double elements[AB_ROLES];
    double patch_elements; /* of the left factor, if it arrives as patches */
    double cycles[AB_METHODS];
} ab_part_cost;

ab_part_cost ab_part_cost_of(const ab_contraction *contraction, const ab_chip *chip, ab_matrix_unit unit,
                             const size_t *part);

static inline double ab_part_elements(const ab_part_cost *cost, ab_role role, ab_method method)
{
    const bool has_patches = method == AB_METHOD_PATCHES || method == AB_METHOD_SWAPPED;
    return role == AB_LEFT && has_patches ? cost->patch_elements : cost->elements[role];
}

#endif
