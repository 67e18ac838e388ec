/* Where a block lies if its variable is taken as rows of `pitch` elements. */
#ifndef AB_TENSOR_COLUMNS_H
#define AB_TENSOR_COLUMNS_H

#include "tensor/block.h"

/* The columns [first, end). */
typedef struct ab_columns {
    int64_t pitch, first, end;
} ab_columns;

/* If the block runs over the end of a row, they reach beyond both ends. */
static inline ab_columns ab_columns_of(const ab_block *block, int64_t pitch)
{
    ab_columns own = {pitch, block->offset % pitch, block->offset % pitch + 1};
    for (uint32_t d = 0; d < block->rank; d++) {
        const int64_t span = block->axes[d].stride % pitch * (block->axes[d].extent - 1);
        *(span < 0 ? &own.first : &own.end) += span;
    }
    return own.first < 0 || own.end > pitch ? (ab_columns){pitch, -1, pitch + 1} : own;
}

#endif
