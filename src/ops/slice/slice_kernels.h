/* The two kernels beneath every slice, update, gather and scatter.
 *
 * Their operands are the table {groups, extents...}, the offsets {groups, count, sliced dimensions}, the
 * windows {groups, count, sizes...} and, for a scaled update, the scale. All are strided. */
#ifndef AB_OPS_SLICE_SLICE_KERNELS_H
#define AB_OPS_SLICE_SLICE_KERNELS_H

#include "ops/common.h"

extern const abele_kernel ab_slice_kernel, ab_update_kernel;

typedef struct ab_slice_parameters {
    uint8_t dims[ABELE_MAX_RANK]; /* of the table, for each offset */
    uint8_t bad_offset, extent_skips, combination;
} ab_slice_parameters;

#endif
