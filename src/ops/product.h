/* One product of matrices in memory, as linear/blas.h and oneDNN take it. */
#ifndef AB_OPS_PRODUCT_H
#define AB_OPS_PRODUCT_H

#include <abele/kernel.h>

/* Strides are in elements, and positive. */
typedef struct ab_matrix {
    void *data;
    size_t row_stride, column_stride;
} ab_matrix;

/* c = scale * a * b, plus c if `accumulate` is set. */
typedef struct ab_product {
    abele_type type; /* of all three: float, double or unsigned */
    size_t rows, columns, depth;
    ab_matrix a, b, c; /* the column stride of c is 1 */
    double scale;
    bool accumulate;
    bool has_half_partials; /* of floats; see abele_poplin_matmul_into */
    bool is_packed;         /* see ab_product_packs */
} ab_product;

#endif
