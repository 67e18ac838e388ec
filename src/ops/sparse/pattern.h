/* Reading and checking the pattern of abele/ops/sparse.h. A line is a row of the grid of blocks. */
#ifndef AB_OPS_SPARSE_PATTERN_H
#define AB_OPS_SPARSE_PATTERN_H

#include "ops/common.h"

#include <abele/ops/sparse.h>

/* It may be two elements of ABELE_UINT16. */
typedef uint32_t ab_pattern_word __attribute__((aligned(2), may_alias));

typedef struct ab_pattern {
    abele_sparse_shape shape;
    size_t lines, width; /* of the grid */
    size_t area;         /* of a block */
    size_t capacity;     /* in blocks */
    size_t value_count;
    const ab_pattern_word *starts, *columns; /* NULL without data */
} ab_pattern;

bool ab_sparse_shape_check(abele_sparse_shape shape);

static inline abele_sparse_shape ab_sparse_shape_transposed(abele_sparse_shape shape)
{
    return (abele_sparse_shape){shape.columns, shape.rows, shape.block_columns, shape.block_rows};
}

/* Takes `count` elements of `type` as a pattern, if the shape is sound and they are enough. */
bool ab_pattern_open(abele_sparse_shape shape, abele_type type, size_t count, const void *data,
                     ab_pattern *pattern);

/* Whether the numbers of lines [begin, end) are sound. Nothing may follow a line's numbers before this. */
bool ab_pattern_check(const ab_pattern *pattern, size_t begin, size_t end);

#endif
