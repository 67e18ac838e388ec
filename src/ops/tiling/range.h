/* A range of indices along each dimension of an array, and its division into even shares. */
#ifndef AB_OPS_TILING_RANGE_H
#define AB_OPS_TILING_RANGE_H

#include <abele/ops/linear.h>

#define AB_MAX_RANGE_RANK (3 + ABELE_MAX_FIELD_RANK)

typedef struct ab_range {
    size_t rank;
    size_t begin[AB_MAX_RANGE_RANK], end[AB_MAX_RANGE_RANK];
} ab_range;

size_t ab_range_count(const ab_range *range);

/* One of `shares` ranges, of about equal size, that together cover this one once. Outer dimensions are cut
 * first, so that shares have long rows. Some are empty if there are too few elements. */
ab_range ab_range_share(ab_range range, size_t shares, size_t number);

/* Where part `number` begins when `extent` is cut evenly into `parts`. */
static inline size_t ab_even_cut(size_t extent, size_t parts, size_t number)
{
    return extent / parts * number + extent % parts * number / parts;
}

#endif
