/* Triangular solves, Cholesky and LU of one matrix, in place and on the calling thread. No side is 0. */
#ifndef AB_OPS_SOLVE_HALVING_H
#define AB_OPS_SOLVE_HALVING_H

#include "ops/solve/dense.h"

/* Replaces `b` by the x for which a x = b. */
void ab_dense_solve(ab_dense a, abele_triangle triangle, ab_dense b);

/* Replaces one triangle by its factor, and spoils the other. Returns how many rows and columns of that could
 * be found. */
size_t ab_dense_cholesky(ab_dense a, bool is_lower);

/* Leaves u in the upper triangle, and l without its diagonal below. */
void ab_dense_lu(ab_dense a);

#endif
