/* Factors of matrices, and triangular systems.
 *
 * A matrix is the last two dimensions of any view, and leading dimensions list separate problems. The
 * operands of a call have one type: half, float or double. Halves are computed as floats and rounded once.
 * Results may overlap inputs, and have the same bits for any mapping and any number of threads. Numbers for
 * which a problem has no answer give infinities or NaNs, and no error. */
#ifndef ABELE_OPS_SOLVE_H
#define ABELE_OPS_SOLVE_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

/* The part of a square matrix that counts; the rest is taken as zero. */
typedef struct abele_triangle {
    bool is_lower;
    bool has_unit_diagonal; /* the diagonal is taken as ones */
} abele_triangle;

/* Writes that part of `a` to `to`. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_triangle(const abele_tensor *to, const abele_tensor *a,
                                                          abele_triangle triangle);

/* Finds the `x` for which a x = b, or x a = b unless `is_left`. It has the shape of `b`. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_solve_triangular(const abele_tensor *x,
                                                                  const abele_tensor *a,
                                                                  const abele_tensor *b,
                                                                  abele_triangle triangle, bool is_left);

/* Writes the lower triangle l for which l l' = a, or the upper u for which u' u = a, and reads only that
 * triangle of `a`. If `a` is not positive definite, the factor is NaN from the first row and column that show
 * it. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_cholesky(const abele_tensor *to, const abele_tensor *a,
                                                          bool is_lower);

/* Writes `l` {m, m}, lower with a unit diagonal, and `u` {m, n}, upper, whose product is `a` {m, n}. No rows
 * are swapped, so this suits matrices such as those with a dominant diagonal. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_lu(const abele_tensor *l, const abele_tensor *u,
                                                    const abele_tensor *a);

/* Writes `q` {m, m}, orthogonal, and `r` {m, n}, upper, whose product is `a` {m, n}. Each column is reflected
 * in turn, so that its entry on the diagonal changes sign. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_qr(const abele_tensor *q, const abele_tensor *r,
                                                    const abele_tensor *a);

ABELE_END_DECLARATIONS

#endif
