/* One matrix product on the calling thread, and what the operators that are made of them share. */
#ifndef AB_OPS_BLAS_H
#define AB_OPS_BLAS_H

#include <abele/kernel.h>

/* Strides are in elements, and positive. */
typedef struct ab_matrix {
    void *data;
    size_t row_stride, column_stride;
} ab_matrix;

/* c = scale * a * b, plus c if `accumulate` is set. */
typedef struct ab_product {
    abele_type type; /* of all three: float or double */
    size_t rows, columns, depth;
    ab_matrix a, b, c; /* the column stride of c is 1 */
    double scale;
    bool accumulate;
    bool has_half_partials; /* of floats; see abele_poplin_matmul_into */
} ab_product;

/* Any number of threads may call this at once. It starts none. */
void ab_multiply(ab_product product);

/* Checks the types of a product's operands, and returns the one to compute in, or ABELE_NO_TYPE. */
abele_type ab_product_type(abele_type a, abele_type b, abele_type result);

/* Whether asking for `partials` gives sums that are halves. */
static inline bool ab_has_half_partials(abele_type partials, const abele_tensor *input,
                                        const abele_tensor *result)
{
    return partials == ABELE_HALF && abele_tensor_type(input) == ABELE_HALF &&
           abele_tensor_type(result) == ABELE_HALF;
}

/* What one IPU tile takes for `outputs` sums of `depth` products. */
uint64_t ab_product_cycles(abele_type input, size_t outputs, size_t depth);

/* An input of another type than the one to compute in is widened into the workspace, in a stage of its own.
 */
typedef struct ab_widening {
    size_t chunks, bytes; /* both zero if the input is used as it is; `bytes` is whole cache lines */
} ab_widening;

ab_widening ab_widening_of(const abele_array *input, abele_type type);
bool ab_widen_chunk(const abele_array *input, abele_type type, void *to, size_t chunk);

/* Converts a block between matrices whose column strides are 1. */
bool ab_convert_block(abele_type to_type, ab_matrix to, abele_type from_type, ab_matrix from, size_t rows,
                      size_t columns);

#endif
