/* See small.h. The reference BLAS has no vectors, and the fast libraries take longer to start than these do
 * to finish. Each matrix is copied to a tile whose rows have a fixed length, and is eliminated row by row. */
#include "ops/solve/small.h"

#include "base/memory.h"
#include "ops/vector/versions.h"

#include <string.h>
#include <tgmath.h>

enum { SIDE = AB_SMALL_SIDE };

#define EACH_COLUMN _Pragma("omp simd") for (int c = 0; c < SIDE; c++)

#define REAL float
#define NAMED(name) name##_floats
#include "ops/solve/small.inc"

#define REAL double
#define NAMED(name) name##_doubles
#include "ops/solve/small.inc"

#define EITHER(name, ...) (a.type == ABELE_FLOAT ? name##_floats(__VA_ARGS__) : name##_doubles(__VA_ARGS__))

AB_VERSIONS(solve, (a, triangle, b), EITHER(solve, a, triangle, b), ab_dense a, abele_triangle triangle,
            ab_dense b)
AB_VERSIONS(cholesky, (a, found), *found = EITHER(cholesky, a), ab_dense a, size_t *found)
AB_VERSIONS(lu, (a), EITHER(lu, a), ab_dense a)

void ab_small_solve(ab_dense a, abele_triangle triangle, ab_dense b)
{
    for (size_t left = 0; left < b.columns; left += SIDE)
        solve(a, triangle, ab_dense_part(b, 0, left, b.rows, AB_MIN(SIDE, b.columns - left)));
}

size_t ab_small_cholesky(ab_dense a)
{
    size_t found;
    cholesky(a, &found);
    return found;
}

void ab_small_lu(ab_dense a)
{
    lu(a);
}
