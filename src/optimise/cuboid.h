/* A variable as an array of several dimensions, and blocks as boxes in it.
 *
 * The dimensions come from the strides of the blocks, since programs flatten, pad and reshape their tensors.
 * Dimensions that no block tells apart stay merged. */
#ifndef AB_OPTIMISE_CUBOID_H
#define AB_OPTIMISE_CUBOID_H

#include "executable/executable.h"

enum { AB_MAX_DIMS = 5 };

typedef struct ab_dims {
    uint32_t variable, rank;
    int64_t count;                /* of the variable's elements */
    int64_t strides[AB_MAX_DIMS]; /* each is a multiple of the next, and the last is 1 */
} ab_dims;

typedef struct ab_cuboid {
    int64_t start[AB_MAX_DIMS], extent[AB_MAX_DIMS];
} ab_cuboid;

/* One dimension, until views are admitted. */
ab_dims ab_dims_of(const abele_executable *executable, uint32_t variable);

/* Adds the dimensions that a view steps along. Returns false if it is not one block of the variable, or its
 * strides do not fit among the others. */
bool ab_dims_admit(ab_dims *dims, const ab_view *view);

/* Returns false unless the view, which has been admitted, holds each element of some box once. */
bool ab_cuboid_of(const ab_dims *dims, const ab_view *view, ab_cuboid *box);

int64_t ab_cuboid_volume(const ab_cuboid *box, uint32_t rank);

/* Makes `hull`, which is empty if it is zeroed, the least box that also holds `box`. */
void ab_cuboid_include(ab_cuboid *hull, const ab_cuboid *box, uint32_t rank);

/* The box's elements, at places that begin at `place` and have the given strides. */
ab_block ab_cuboid_block(const ab_dims *dims, const ab_cuboid *box, int64_t place,
                         const int64_t *place_strides, ab_arena *arena);

#endif
