/* For kernels that work along the last dimension of row-major operands, a whole row at a time. */
#ifndef AB_OPS_ROW_H
#define AB_OPS_ROW_H

#include "ops/common.h"

/* How an operand's rows are shared among chunks. A scalar is one row of one element. */
typedef struct ab_rows {
    abele_type type; /* to compute in */
    size_t size;     /* of that type */
    size_t count, length;
    size_t per_chunk, chunks;
    size_t buffer_bytes; /* for a chunk's rows in `type`; whole cache lines */
} ab_rows;

/* There are no rows if the operand is empty. */
ab_rows ab_rows_of(const abele_array *operand);

/* The number of rows in one chunk. */
static inline size_t ab_rows_in(const ab_rows *rows, size_t chunk)
{
    return AB_MIN(rows->per_chunk, rows->count - chunk * rows->per_chunk);
}

/* Converts a chunk's rows of an operand to or from the type to compute in. */
void ab_rows_load(const ab_rows *rows, size_t chunk, const abele_array *from, void *to);
void ab_rows_store(const ab_rows *rows, size_t chunk, const void *from, const abele_array *to);

/* out = operation(a, b) for `count` elements; see ab_primitive. */
static inline void ab_rows_apply(const ab_rows *rows, abele_operation operation, void *out, const void *a,
                                 const void *b, size_t count)
{
    ab_primitive_for(operation, rows->type)(out, a, b, a, count);
}

/* Combines the elements of one row pairwise into the first element of `out`, a row that it overwrites. */
void ab_row_fold(const ab_rows *rows, abele_operation operation, void *out, const void *row);

/* Copies the first element of a row to all the others. */
void ab_row_spread(const ab_rows *rows, void *row);

/* One element of a floating working type. */
static inline double ab_row_get(const ab_rows *rows, const void *row, size_t index)
{
    return rows->type == ABELE_FLOAT ? ((const float *)row)[index] : ((const double *)row)[index];
}

static inline void ab_row_set(const ab_rows *rows, void *row, size_t index, double value)
{
    if (rows->type == ABELE_FLOAT)
        ((float *)row)[index] = (float)value;
    else
        ((double *)row)[index] = value;
}

#endif
