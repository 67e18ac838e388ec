/* See abele/ops/solve.h. This file checks the operands, and kernel.c does the work. */
#include "ops/common.h"
#include "ops/solve/kernel.h"
#include "ops/solve/shapes.h"

#include <string.h>

static bool check_side(const char *call, size_t side)
{
    return side <= AB_MAX_MATRIX_SIDE ||
           ab_fail(ABELE_ERROR_OVERFLOW, "%s: a matrix has a side of %zu; the limit is %zu", call, side,
                   AB_MAX_MATRIX_SIDE);
}

bool ab_check_square(const char *call, size_t rank, const size_t *shape)
{
    if (rank > 0 && !ab_given(shape))
        return false;
    if (rank < 2 || shape[rank - 2] != shape[rank - 1])
        return ab_fail(ABELE_ERROR_SHAPE, "%s of %s: the shape must be {..., n, n}", call,
                       ab_shape_phrase(rank, shape).text);
    return check_side(call, shape[rank - 1]);
}

bool ab_check_system(size_t a_rank, const size_t *a, size_t b_rank, const size_t *b, bool is_left)
{
    if (!ab_check_square("triangular solve", a_rank, a) || (b_rank > 0 && !ab_given(b)))
        return false;
    return (b_rank == a_rank && b[is_left ? b_rank - 2 : b_rank - 1] == a[a_rank - 1] &&
            memcmp(a, b, (a_rank - 2) * sizeof *a) == 0) ||
           ab_fail(ABELE_ERROR_SHAPE, "triangular solve of %s and %s: the shapes must be {..., n, n} and %s",
                   ab_shape_phrase(a_rank, a).text, ab_shape_phrase(b_rank, b).text,
                   is_left ? "{..., n, k}" : "{..., k, n}");
}

static bool check_input(const char *call, const abele_tensor *a)
{
    if (!ab_given(a))
        return false;
    if (!ab_is_floating(abele_tensor_type(a)))
        return ab_fail(ABELE_ERROR_TYPE, "%s of %s: the type must be half, float or double", call,
                       ab_operand_phrase(a).text);
    return abele_tensor_rank(a) >= 2 ||
           ab_fail(ABELE_ERROR_SHAPE, "%s of %s: the shape must be {..., rows, columns}", call,
                   ab_operand_phrase(a).text);
}

/* Checks that `operand` has the type of `a`, and the given shape, which has the rank of `a`. */
static bool check_operand(const char *call, const abele_tensor *a, const char *role,
                          const abele_tensor *operand, const size_t *shape)
{
    return ab_expect(ab_phrase_of("%s of %s", call, ab_operand_phrase(a).text).text, role, operand,
                     abele_tensor_type(a), abele_tensor_rank(a), shape);
}

static abele_program *square_step(const char *call, ab_solve_task task, const abele_tensor *to,
                                  const abele_tensor *a, abele_triangle triangle)
{
    return check_input(call, a) && ab_check_square(call, abele_tensor_rank(a), abele_tensor_shape(a)) &&
                   check_operand(call, a, "the result", to, abele_tensor_shape(a))
               ? ab_solve_step(task, triangle, ABELE_TENSORS(to, a))
               : NULL;
}

abele_program *abele_op_triangle(const abele_tensor *to, const abele_tensor *a, abele_triangle triangle)
{
    return square_step("triangle", AB_TRIANGLE, to, a, triangle);
}

abele_program *abele_op_cholesky(const abele_tensor *to, const abele_tensor *a, bool is_lower)
{
    return square_step("cholesky", AB_CHOLESKY, to, a, (abele_triangle){.is_lower = is_lower});
}

static const abele_tensor *transposed(const abele_tensor *matrices)
{
    const size_t last = abele_tensor_rank(matrices) - 1;
    return abele_tensor_move_dims(matrices, 1, &last, &(size_t){last - 1});
}

abele_program *abele_op_solve_triangular(const abele_tensor *x, const abele_tensor *a, const abele_tensor *b,
                                         abele_triangle triangle, bool is_left)
{
    const char *call = "triangular solve";
    const size_t *shape = abele_tensor_shape(b);
    if (!check_input(call, a) || !ab_given(b) ||
        !ab_check_system(abele_tensor_rank(a), abele_tensor_shape(a), abele_tensor_rank(b), shape, is_left) ||
        !check_operand(call, a, "the right-hand sides", b, shape) ||
        !check_operand(call, a, "the solution", x, shape))
        return NULL;
    if (is_left)
        return ab_solve_step(AB_SOLVE, triangle, ABELE_TENSORS(x, a, b));
    triangle.is_lower = !triangle.is_lower;
    return ab_solve_step(AB_SOLVE, triangle, ABELE_TENSORS(transposed(x), transposed(a), transposed(b)));
}

static abele_program *factor_step(const char *call, ab_solve_task task, const abele_tensor *square,
                                  const abele_tensor *upper, const abele_tensor *a)
{
    if (!check_input(call, a))
        return NULL;
    const size_t rank = abele_tensor_rank(a), *shape = abele_tensor_shape(a);
    size_t of_square[ABELE_MAX_RANK];
    memcpy(of_square, shape, rank * sizeof *shape);
    of_square[rank - 1] = shape[rank - 2];
    return check_side(call, AB_MAX(shape[rank - 2], shape[rank - 1])) &&
                   check_operand(call, a, "the square factor", square, of_square) &&
                   check_operand(call, a, "the upper factor", upper, shape)
               ? ab_solve_step(task, (abele_triangle){0}, ABELE_TENSORS(square, upper, a))
               : NULL;
}

abele_program *abele_op_lu(const abele_tensor *l, const abele_tensor *u, const abele_tensor *a)
{
    return factor_step("LU", AB_LU, l, u, a);
}

abele_program *abele_op_qr(const abele_tensor *q, const abele_tensor *r, const abele_tensor *a)
{
    return factor_step("QR", AB_QR, q, r, a);
}
