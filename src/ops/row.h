/* For kernels that work along the last dimension of row-major operands, a whole row at a time. */
#ifndef AB_OPS_ROW_H
#define AB_OPS_ROW_H

#include "ops/box.h"

/* An operand's rows, which are worked on a batch at a time. A scalar is one row of one element. */
typedef struct ab_rows {
    abele_type type; /* to compute in */
    size_t size;     /* of that type */
    size_t count, length;
    size_t per_batch;
    size_t buffer_bytes; /* for a batch in `type`; whole cache lines */
} ab_rows;

/* There are no rows if the operand is empty. */
ab_rows ab_rows_of(const abele_array *operand);

/* A space with one point for each row, whose elements take about `operations` each. */
static inline abele_space ab_rows_space(const ab_rows *rows, double operations)
{
    return (abele_space){1, {rows->count}, .operations = operations * (double)rows->length};
}

/* Visits the part of an operand that belongs to a box of such a space: an equal share for each of `rows`, or
 * else all of it. */
void ab_rows_touch(const ab_rows *rows, const abele_kernel_call *call, size_t operand, const abele_box *box,
                   abele_region_visitor *visit, void *context);

/* The `touch` of a kernel that does that to all its operands, of which the first has the rows. */
void ab_rows_touch_all(const abele_kernel_call *call, size_t stage, const abele_box *box,
                       abele_region_visitor *visit, void *context);

typedef struct ab_row_batch {
    size_t first, count;
} ab_row_batch;

/* Moves on to the box's next batch of rows, if it has one. `batch` starts as zeros. */
bool ab_rows_next(const ab_rows *rows, const abele_box *box, ab_row_batch *batch);

/* Converts a batch of an operand's rows to or from the type to compute in. */
void ab_rows_load(const ab_rows *rows, ab_row_batch batch, const abele_array *from, void *to);
void ab_rows_store(const ab_rows *rows, ab_row_batch batch, const void *from, const abele_array *to);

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
