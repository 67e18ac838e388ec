/* The innermost loops of slices and updates: one strided line of elements meets another. */
#ifndef AB_OPS_SLICE_COMBINE_H
#define AB_OPS_SLICE_COMBINE_H

#include "ops/common.h"

/* to[i] = to[i] combined with from[i]. Strides are in elements, and the lines do not overlap. Only addition
 * reads `scale`, one value of ab_combine_scale_type that multiplies from[i]. */
typedef void ab_line_combiner(void *to, ptrdiff_t to_stride, const void *from, ptrdiff_t from_stride,
                              size_t count, const void *scale);

/* NULL if the type cannot be combined in that way. */
ab_line_combiner *ab_combiner_for(abele_type type, abele_combination combination);

static inline abele_type ab_combine_scale_type(abele_type type)
{
    return type == ABELE_HALF ? ABELE_FLOAT : type;
}

#endif
