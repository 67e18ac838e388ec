/* A matrix of float or double, in either order. */
#ifndef AB_OPS_SOLVE_DENSE_H
#define AB_OPS_SOLVE_DENSE_H

#include <abele/ops/solve.h>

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

#endif
