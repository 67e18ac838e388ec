/* What the sparse kernels share. Their operands are row-major, and floats unless their file says otherwise.
 */
#ifndef AB_OPS_SPARSE_KERNEL_H
#define AB_OPS_SPARSE_KERNEL_H

#include "ops/sparse/pattern.h"

#include <math.h>

#define AB_SPARSE_PRODUCT_KERNEL "abele.sparse_product"
#define AB_SPARSE_SAMPLE_KERNEL "abele.sparse_sample"
#define AB_SPARSE_ROWS_KERNEL "abele.sparse_rows"
#define AB_SPARSE_ADD_ROWS_KERNEL "abele.sparse_add_rows"

/* The operands that all have. The others follow. */
enum { AB_SPARSE_RESULT, AB_SPARSE_PATTERN, AB_SPARSE_OTHERS };

typedef struct ab_sparse_parameters {
    abele_sparse_shape shape;
    uint64_t is_transposed; /* of a product */
} ab_sparse_parameters;

static inline bool ab_sparse_refuse(void)
{
    return ab_fail(ABELE_ERROR_ARGUMENT,
                   "sparse kernel: the parameters are malformed, or do not fit the operands");
}

static inline bool ab_sparse_open(const abele_kernel_call *call, size_t operand_count, ab_pattern *pattern)
{
    if (call->parameter_bytes != sizeof(ab_sparse_parameters) || call->operand_count != operand_count)
        return ab_sparse_refuse();
    const abele_array *array = &call->operands[AB_SPARSE_PATTERN];
    return ab_pattern_open(((const ab_sparse_parameters *)call->parameters)->shape, array->type, array->count,
                           array->data, pattern);
}

static inline bool ab_is_floats(const abele_array *array, size_t count)
{
    return array->type == ABELE_FLOAT && array->count == count;
}

/* The columns of a matrix of floats with these rows, or 0 if the array is no such thing. */
static inline size_t ab_float_columns(const abele_array *array, size_t rows)
{
    return array->type == ABELE_FLOAT && array->rank == 2 && array->shape[0] == rows ? array->shape[1] : 0;
}

/* For a stage that checks the pattern: a point for each line. */
static inline abele_space ab_pattern_space(const ab_pattern *pattern)
{
    return (abele_space){
        1, {pattern->lines}, .operations = 32 + 2 * (double)pattern->capacity / (double)pattern->lines};
}

/* The pattern is not known while planning, so estimates take all its room as used. */
static inline uint64_t ab_sparse_cycles(double multiply_adds)
{
    return (uint64_t)fmin(multiply_adds, 0x1p56) * ab_operation(ABELE_OP_MULTIPLY)->cycles;
}

#endif
