/* Factors and solves of one row-major matrix, in place and on the calling thread. No side is 0. */
#ifndef AB_OPS_SOLVE_LAPACK_H
#define AB_OPS_SOLVE_LAPACK_H

#include "ops/solve/dense.h"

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
