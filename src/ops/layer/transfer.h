/* Copying between strided arrays of halves and floats, in the order that suits memory. */
#ifndef AB_OPS_LAYER_TRANSFER_H
#define AB_OPS_LAYER_TRANSFER_H

#include "ops/common.h"

#define AB_MOST_STRIDES 9

typedef struct ab_strided {
    char *data;
    abele_type type;
    ptrdiff_t strides[AB_MOST_STRIDES]; /* in elements */
} ab_strided;

static inline void ab_strided_skip(ab_strided *array, size_t dim, ptrdiff_t steps)
{
    array->data += steps * array->strides[dim] * (array->type == ABELE_HALF ? 2 : 4);
}

/* The arrays do not overlap, and one of them holds floats. If `from` is NULL, zeros are written. */
void ab_transfer(size_t rank, const size_t *extents, const ab_strided *to, const ab_strided *from);

#endif
