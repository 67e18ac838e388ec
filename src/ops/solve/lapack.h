/* Factors and solves of one matrix, in place and on the calling thread. No side is 0. */
#ifndef AB_OPS_SOLVE_LAPACK_H
#define AB_OPS_SOLVE_LAPACK_H

#include <abele/ops/solve.h>

/* A matrix of float or double. Those that the functions below are given are row-major. */
typedef struct ab_dense {
    abele_type type;
    char *data;
    size_t rows, columns, stride;
    bool is_column_major;
} ab_dense;

static inline size_t ab_dense_size(ab_dense matrix)
{
    return matrix.type == ABELE_FLOAT ? sizeof(float) : sizeof(double);
}

static inline void *ab_dense_at(ab_dense matrix, size_t row, size_t column)
{
    const size_t index = matrix.is_column_major ? column * matrix.stride + row : row * matrix.stride + column;
    return matrix.data + index * ab_dense_size(matrix);
}

static inline ab_dense ab_dense_part(ab_dense matrix, size_t top, size_t left, size_t rows, size_t columns)
{
    return (ab_dense){matrix.type,   ab_dense_at(matrix, top, left), rows, columns,
                      matrix.stride, matrix.is_column_major};
}

/* Replaces `b` by the x for which a x = b. */
void ab_dense_solve(ab_dense a, abele_triangle triangle, ab_dense b);

/* Replaces one triangle by its factor, and spoils the other. Returns how many rows and columns of that could
 * be found. */
size_t ab_dense_cholesky(ab_dense a, bool is_lower);

/* Leaves u in the upper triangle, and l without its diagonal below. */
void ab_dense_lu(ab_dense a);

/* Leaves r in the upper triangle. `work` has room for ab_dense_qr_work elements. */
void ab_dense_qr(ab_dense a, ab_dense q, void *work);
size_t ab_dense_qr_work(size_t rows, size_t columns);

#endif
