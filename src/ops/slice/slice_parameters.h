/* What a step of a slice or an update is given.
 *
 * Its operands are the table {groups, extents...}, the offsets {groups, count, sliced dimensions}, the
 * windows {groups, count, sizes...} and, for a scaled update, the scale. All are strided. */
#ifndef AB_OPS_SLICE_SLICE_PARAMETERS_H
#define AB_OPS_SLICE_SLICE_PARAMETERS_H

#include "ops/common.h"

enum { AB_SLICE_TABLE, AB_SLICE_OFFSETS, AB_SLICE_WINDOWS, AB_SLICE_SCALE };

typedef struct ab_slice_parameters {
    uint8_t dims[ABELE_MAX_RANK]; /* of the table, for each offset */
    uint8_t bad_offset, extent_skips, combination;
} ab_slice_parameters;

#endif
