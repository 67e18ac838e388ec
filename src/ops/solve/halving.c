/* See halving.h. Each halves its matrix, with a product between the halves, until one is left for small.h. */
#include "ops/solve/halving.h"

#include "ops/common.h"
#include "ops/linear/blas.h"
#include "ops/solve/small.h"

/* Up to this side, all of a symmetric product is made, though only a triangle is needed. */
#define MOST_FOR_WHOLE_SQUARE 96

static ab_dense turned(ab_dense matrix)
{
    return (ab_dense){matrix.type, matrix.data,   matrix.columns,
                      matrix.rows, matrix.stride, !matrix.is_column_major};
}

static ab_matrix strides_of(ab_dense m)
{
    return m.is_column_major ? (ab_matrix){m.data, 1, m.stride} : (ab_matrix){m.data, m.stride, 1};
}

static void subtract_product(ab_dense c, ab_dense a, ab_dense b)
{
    if (c.is_column_major)
        subtract_product(turned(c), turned(b), turned(a));
    else
        ab_multiply((ab_product){.type = c.type,
                                 .rows = c.rows,
                                 .columns = c.columns,
                                 .depth = a.columns,
                                 .a = strides_of(a),
                                 .b = strides_of(b),
                                 .c = strides_of(c),
                                 .scale = -1,
                                 .accumulate = true});
}

/* About half of a side that is not small, so that all the small matrices but one are as large as can be. */
static size_t first_half(size_t side)
{
    return ab_round_up(side / 2, AB_SMALL_SIDE);
}

static ab_dense rows_of(ab_dense matrix, size_t top, size_t count)
{
    return ab_dense_part(matrix, top, 0, count, matrix.columns);
}

void ab_dense_solve(ab_dense a, abele_triangle triangle, ab_dense b)
{
    if (a.rows <= AB_SMALL_SIDE) {
        ab_small_solve(a, triangle, b);
        return;
    }
    /* The half that depends on no other is solved first. */
    const size_t early = first_half(a.rows), late = a.rows - early;
    const size_t first = triangle.is_lower ? 0 : late, second = triangle.is_lower ? early : 0;
    ab_dense_solve(ab_dense_part(a, first, first, early, early), triangle, rows_of(b, first, early));
    subtract_product(rows_of(b, second, late), ab_dense_part(a, second, first, late, early),
                     rows_of(b, first, early));
    ab_dense_solve(ab_dense_part(a, second, second, late, late), triangle, rows_of(b, second, late));
}

/* Subtracts b' b from the upper triangle of c, and spoils the other. */
static void subtract_square(ab_dense c, ab_dense b)
{
    const size_t half = c.rows <= MOST_FOR_WHOLE_SQUARE ? c.rows : first_half(c.rows), rest = c.rows - half;
    const ab_dense left = ab_dense_part(b, 0, 0, b.rows, half);
    if (rest == 0) {
        subtract_product(c, turned(b), b);
        return;
    }
    const ab_dense right = ab_dense_part(b, 0, half, b.rows, rest);
    subtract_square(ab_dense_part(c, 0, 0, half, half), left);
    subtract_product(ab_dense_part(c, 0, half, half, rest), turned(left), right);
    subtract_square(ab_dense_part(c, half, half, rest, rest), right);
}

size_t ab_dense_cholesky(ab_dense a, bool is_lower)
{
    if (is_lower)
        a = turned(a);
    if (a.rows <= AB_SMALL_SIDE)
        return ab_small_cholesky(a);
    const size_t half = first_half(a.rows), rest = a.rows - half;
    const ab_dense first = ab_dense_part(a, 0, 0, half, half),
                   between = ab_dense_part(a, 0, half, half, rest),
                   last = ab_dense_part(a, half, half, rest, rest);
    const size_t found = ab_dense_cholesky(first, false);
    if (found < half)
        return found;
    ab_dense_solve(turned(first), (abele_triangle){.is_lower = true}, between);
    subtract_square(last, between);
    return half + ab_dense_cholesky(last, false);
}

void ab_dense_lu(ab_dense a)
{
    const size_t side = AB_MIN(a.rows, a.columns);
    if (AB_MAX(a.rows, a.columns) == side && side <= AB_SMALL_SIDE) {
        ab_small_lu(a);
        return;
    }
    const size_t half = a.rows == a.columns ? first_half(side) : side, below = a.rows - half,
                 right = a.columns - half;
    const ab_dense first = ab_dense_part(a, 0, 0, half, half);
    ab_dense_lu(first);
    if (right > 0)
        ab_dense_solve(first, (abele_triangle){true, true}, ab_dense_part(a, 0, half, half, right));
    if (below > 0)
        ab_dense_solve(turned(first), (abele_triangle){true, false},
                       turned(ab_dense_part(a, half, 0, below, half)));
    if (right == 0 || below == 0)
        return;
    const ab_dense rest = ab_dense_part(a, half, half, below, right);
    subtract_product(rest, ab_dense_part(a, half, 0, below, half), ab_dense_part(a, 0, half, half, right));
    ab_dense_lu(rest);
}
