/* The shapes that factors and triangular systems take. Both fail with ABELE_ERROR_SHAPE. */
#ifndef AB_OPS_SOLVE_SHAPES_H
#define AB_OPS_SOLVE_SHAPES_H

#include <abele/common.h>

/* Of a matrix that is factored, so that LAPACK's 32-bit sizes hold its work space. */
#define AB_MAX_MATRIX_SIDE ((size_t)1 << 24)

bool ab_check_square(const char *call, size_t rank, const size_t *shape);
bool ab_check_system(size_t a_rank, const size_t *a, size_t b_rank, const size_t *b, bool is_left);

#endif
