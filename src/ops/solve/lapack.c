/* The only file that calls LAPACK, which is column-major and so sees a row-major matrix transposed.
 *
 * The reference BLAS is slow, so as much work as can be is done as Abele's matrix products. LAPACK's QR is
 * given those in place of the BLAS's. The others halve their matrix, with a product between the halves, until
 * one is left for small.h; LAPACK has no LU without pivots in any case. */
#include "ops/solve/lapack.h"

#include "ops/common.h"
#include "ops/linear/blas.h"
#include "ops/solve/small.h"

#include <assert.h>
#include <string.h>

/* Up to this side, all of a symmetric product is made, though only a triangle is needed. */
#define MOST_FOR_WHOLE_SQUARE 96

/* The work space for each row, with which LAPACK takes its largest blocks. */
#define WORK_PER_ROW 64

/* Fortran takes everything by reference. */
#define SIZE(size) (&(int){(int)(size)})
#define EITHER(type, name) ((type) == ABELE_FLOAT ? s##name##_ : d##name##_)

typedef void gelqf(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                   const int *lwork, int *info);
typedef void orglq(const int *m, const int *n, const int *k, void *a, const int *lda, const void *tau,
                   void *work, const int *lwork, int *info);
gelqf sgelqf_, dgelqf_;
orglq sorglq_, dorglq_;

/* ---- What LAPACK calls ---- */

#define DEFINE_GEMM(name, real, of_type)                                                                     \
    void name(const char *of_a, const char *of_b, const int *m, const int *n, const int *k,                  \
              const real *alpha, void *a, const int *lda, void *b, const int *ldb, const real *beta,         \
              void *c, const int *ldc, size_t, size_t);                                                      \
    void name(const char *of_a, const char *of_b, const int *m, const int *n, const int *k,                  \
              const real *alpha, void *a, const int *lda, void *b, const int *ldb, const real *beta,         \
              void *c, const int *ldc, size_t a_length, size_t b_length)                                     \
    {                                                                                                        \
        assert(*beta == 1 && a_length > 0 && b_length > 0);                                                  \
        add_product((ab_product){.type = (of_type),                                                          \
                                 .rows = (size_t)*n,                                                         \
                                 .columns = (size_t)*m,                                                      \
                                 .depth = (size_t)*k,                                                        \
                                 .a = transposed(b, *of_b, *ldb),                                            \
                                 .b = transposed(a, *of_a, *lda),                                            \
                                 .c = transposed(c, 'N', *ldc),                                              \
                                 .scale = *alpha});                                                          \
    }

static ab_matrix transposed(void *data, char operation, int leading)
{
    return operation == 'N' ? (ab_matrix){data, (size_t)leading, 1} : (ab_matrix){data, 1, (size_t)leading};
}

static void add_product(ab_product product)
{
    product.accumulate = true;
    if (product.rows > 0 && product.columns > 0 && product.depth > 0)
        ab_multiply(product);
}

DEFINE_GEMM(sgemm_, float, ABELE_FLOAT)
DEFINE_GEMM(dgemm_, double, ABELE_DOUBLE)

/* For a bad argument, which is a fault of this file. LAPACK's own would need the Fortran runtime. */
void xerbla_(const char *routine, const int *argument, size_t length);
void xerbla_(const char *routine, const int *argument, size_t length)
{
    fprintf(stderr, "abele: argument %d of %.*s is wrong\n", *argument, (int)length, routine);
    abort();
}

/* ---- Solves and factors ---- */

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
        add_product((ab_product){.type = c.type,
                                 .rows = c.rows,
                                 .columns = c.columns,
                                 .depth = a.columns,
                                 .a = strides_of(a),
                                 .b = strides_of(b),
                                 .c = strides_of(c),
                                 .scale = -1});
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

size_t ab_dense_qr_work(size_t rows, size_t columns)
{
    return (WORK_PER_ROW + 1) * AB_MAX(rows, columns);
}

/* LAPACK skips a column that is already zero below the diagonal. Reflecting it only negates its row of r. */
#define DEFINE_REFLECT_SKIPPED(real)                                                                         \
    static void reflect_skipped_##real(ab_dense a, void *scales, size_t count)                               \
    {                                                                                                        \
        for (size_t i = 0; i < count; i++) {                                                                 \
            __typeof__(real) *row = ab_dense_at(a, i, 0), *scale = (real *)scales + i;                       \
            if (*scale != 0 || row[i] == 0)                                                                  \
                continue;                                                                                    \
            *scale = 2;                                                                                      \
            for (size_t column = i; column < a.columns; column++)                                            \
                row[column] = -row[column];                                                                  \
        }                                                                                                    \
    }
DEFINE_REFLECT_SKIPPED(float)
DEFINE_REFLECT_SKIPPED(double)

void ab_dense_qr(ab_dense a, ab_dense q, void *work)
{
    const size_t count = AB_MIN(a.rows, a.columns), side = AB_MAX(a.rows, a.columns),
                 size = abele_type_size(a.type);
    char *scales = work, *rest = scales + side * size;
    int ignored;
    EITHER(a.type, gelqf)
    (SIZE(a.columns), SIZE(a.rows), a.data, SIZE(a.stride), scales, rest, SIZE(WORK_PER_ROW * side),
     &ignored);
    (a.type == ABELE_FLOAT ? reflect_skipped_float : reflect_skipped_double)(a, scales, count);
    for (size_t row = 0; row < a.rows; row++)
        memcpy(ab_dense_at(q, row, 0), ab_dense_at(a, row, 0), count * size);
    EITHER(a.type, orglq)
    (SIZE(a.rows), SIZE(a.rows), SIZE(count), q.data, SIZE(q.stride), scales, rest, SIZE(WORK_PER_ROW * side),
     &ignored);
}
