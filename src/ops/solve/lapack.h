/* The QR factors of one row-major matrix, in place and on the calling thread. No side is 0. */
#ifndef AB_OPS_SOLVE_LAPACK_H
#define AB_OPS_SOLVE_LAPACK_H

#include "ops/solve/dense.h"

/* Leaves r in the upper triangle. `work` has room for ab_dense_qr_work elements. */
void ab_dense_qr(ab_dense a, ab_dense q, void *work);
size_t ab_dense_qr_work(size_t rows, size_t columns);

#endif
