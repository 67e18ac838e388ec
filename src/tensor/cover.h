/* Whether some blocks cover a range exactly once, in time that does not depend on its length.
 *
 * A set of positions is summed as the polynomial with a term x^p for each position p. That of a block is a
 * product of geometric series, one for each axis, and the cover is exact if the blocks' polynomials add up to
 * that of the range. Two that differ agree at no more points than their degree, so they are compared at one
 * random point modulo 2^61 - 1. An exact cover always passes; any other passes with a chance of at most the
 * range's length in 2^61. */
#ifndef AB_TENSOR_COVER_H
#define AB_TENSOR_COVER_H

#include "tensor/region.h"

typedef struct ab_cover_point {
    uint64_t squares[64]; /* the point, to the power of each power of two */
} ab_cover_point;

ab_cover_point ab_cover_point_at(uint64_t bits);

/* For blocks from a file, which could have been made to pass at a known point. */
ab_cover_point ab_cover_random_point(void);

typedef struct ab_cover {
    const ab_cover_point *point;
    uint64_t sum; /* zero at first */
} ab_cover;

/* Adds the block's places, or its elements. None of them may be negative. */
void ab_cover_add(ab_cover *cover, const ab_block *block, bool places);

/* Whether what was added is each of [0, count) once. */
bool ab_cover_is_exact(const ab_cover *cover, uint64_t count);

/* The same, at a fixed point, for regions of one variable and its first `count` elements. */
bool ab_regions_cover_exactly(const ab_regions *regions, int64_t count);

#endif
