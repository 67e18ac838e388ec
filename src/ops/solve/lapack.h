/* Factors and solves of one matrix, in place and on the calling thread. No side is 0. */
#ifndef AB_OPS_SOLVE_LAPACK_H
#define AB_OPS_SOLVE_LAPACK_H

#include <abele/ops/solve.h>

/* A row-major matrix of float or double. */
typedef struct ab_dense {
    abele_type type;
    char *data;
    size_t rows, columns, stride;
} ab_dense;

static inline void *ab_dense_at(ab_dense matrix, size_t row, size_t column)
{
    return matrix.data + (row * matrix.stride + column) * abele_type_size(matrix.type);
}

static inline ab_dense ab_dense_part(ab_dense matrix, size_t top, size_t left, size_t rows, size_t columns)
{
    return (ab_dense){matrix.type, ab_dense_at(matrix, top, left), rows, columns, matrix.stride};
}

/* Replaces `b` by the x for which a x = b. */
void ab_dense_solve(ab_dense a, abele_triangle triangle, ab_dense b);

/* Replaces one triangle by its factor. Returns how many rows and columns of that could be found. */
size_t ab_dense_cholesky(ab_dense a, bool is_lower);

/* Leaves u in the upper triangle, and l without its diagonal below. */
void ab_dense_lu(ab_dense a);

/* Leaves r in the upper triangle. `work` has room for ab_dense_qr_work elements. */
void ab_dense_qr(ab_dense a, ab_dense q, void *work);
size_t ab_dense_qr_work(size_t rows, size_t columns);

#endif
