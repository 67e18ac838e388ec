/* The only file that calls LAPACK, which is column-major and so sees a row-major matrix transposed. The
 * reference BLAS is slow, so LAPACK is given Abele's matrix products in place of that library's. */
#include "ops/solve/lapack.h"

#include "ops/common.h"
#include "ops/linear/blas.h"

#include <assert.h>
#include <string.h>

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

/* ---- QR ---- */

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
