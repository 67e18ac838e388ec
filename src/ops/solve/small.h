/* The substitutions and factors of small matrices, with which the recursions of halving.c end. They have the
 * contracts of halving.h, take matrices of either order, and give the same bits on every CPU. */
#ifndef AB_OPS_SOLVE_SMALL_H
#define AB_OPS_SOLVE_SMALL_H

#include "ops/solve/dense.h"

/* The most rows and columns of `a`, which is square. */
#define AB_SMALL_SIDE 32

void ab_small_solve(ab_dense a, abele_triangle triangle, ab_dense b);
size_t ab_small_cholesky(ab_dense a); /* of the upper triangle */
void ab_small_lu(ab_dense a);

#endif
