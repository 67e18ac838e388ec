/* Moving a few equally long runs of elements, which may lie anywhere, into the lanes of vectors and back. */
#ifndef AB_RUNTIME_INTERLEAVE_H
#define AB_RUNTIME_INTERLEAVE_H

#include <stddef.h>
#include <stdint.h>

typedef struct ab_lane_runs {
    size_t count; /* of elements in each */
    uint32_t lanes;
    uint32_t size; /* of an element: 1, 2, 4 or 8 bytes */
} ab_lane_runs;

/* Run l begins at byte starts[l] of `base`. Element i of lane l is element i * lanes + l of `vectors`. Runs
 * that are written must not overlap. */
void ab_interleave(const ab_lane_runs *runs, const size_t *starts, char *vectors, const char *base);
void ab_deinterleave(const ab_lane_runs *runs, const size_t *starts, char *base, const char *vectors);

/* A guess at the nanoseconds of either. */
double ab_interleave_cost(const ab_lane_runs *runs);

/* Four elements of four bytes. */
typedef uint32_t ab_quad __attribute__((vector_size(16), aligned(1), may_alias));

/* Transposes a square of 4 x 4 such elements in registers. */
__attribute__((always_inline)) static inline void ab_transpose_quads(char *const to[4],
                                                                     const char *const from[4])
{
    const ab_quad a = *(const ab_quad *)from[0], b = *(const ab_quad *)from[1], c = *(const ab_quad *)from[2],
                  d = *(const ab_quad *)from[3];
    const ab_quad low_ab = __builtin_shufflevector(a, b, 0, 4, 1, 5),
                  low_cd = __builtin_shufflevector(c, d, 0, 4, 1, 5),
                  high_ab = __builtin_shufflevector(a, b, 2, 6, 3, 7),
                  high_cd = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(ab_quad *)to[0] = __builtin_shufflevector(low_ab, low_cd, 0, 1, 4, 5);
    *(ab_quad *)to[1] = __builtin_shufflevector(low_ab, low_cd, 2, 3, 6, 7);
    *(ab_quad *)to[2] = __builtin_shufflevector(high_ab, high_cd, 0, 1, 4, 5);
    *(ab_quad *)to[3] = __builtin_shufflevector(high_ab, high_cd, 2, 3, 6, 7);
}

#endif
