/* The kernel behind abele/ops/solve.h. Its operands are {problems, rows, columns}: the results, and then the
 * inputs. */
#ifndef AB_OPS_SOLVE_KERNEL_H
#define AB_OPS_SOLVE_KERNEL_H

#include <abele/ops/solve.h>

/* Saved executables hold these numbers. */
typedef enum ab_solve_task {
    AB_TRIANGLE, /* to, a */
    AB_CHOLESKY, /* to, a */
    AB_SOLVE,    /* x, a, b, where a x = b */
    AB_LU,       /* l, u, a */
    AB_QR        /* q, r, a */
} ab_solve_task;

abele_program *ab_solve_step(ab_solve_task task, abele_triangle triangle, size_t count,
                             const abele_tensor *const *operands);

#endif
