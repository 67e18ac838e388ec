/* See depthwise.h. */
#include "ops/layer/depthwise.h"

#include "ops/vector/primitives.h"

/* Does columns from `i` on, `vectors` of type V at a time, while so many are left. */
#define ADD_COLUMNS(V, vectors)                                                                              \
    for (const size_t lanes = sizeof(V) / sizeof *sums; i + (vectors)*lanes <= width;                        \
         i += (vectors)*lanes) {                                                                             \
        V held[vectors];                                                                                     \
        _Pragma("GCC unroll 4") for (size_t v = 0; v < (vectors); v++) held[v] = ((const V *)(sums + i))[v]; \
        for (ptrdiff_t row = 0; row < (ptrdiff_t)rows; row++)                                                \
            _Pragma("GCC unroll 4") for (size_t v = 0; v < (vectors); v++) held[v] +=                        \
                ((const V *)(a.first + row * a.pitch + i))[v] *                                              \
                ((const V *)(b.first + row * b.pitch + i))[v];                                               \
        _Pragma("GCC unroll 4") for (size_t v = 0; v < (vectors); v++)((V *)(sums + i))[v] = held[v];        \
    }

#define DEFINE_ADDER(name, bytes)                                                                            \
    static void name(float *sums, size_t width, size_t rows, ab_float_rows a, ab_float_rows b)               \
    {                                                                                                        \
        typedef float vector __attribute__((vector_size(bytes), aligned(4), may_alias));                     \
        size_t i = 0;                                                                                        \
        ADD_COLUMNS(vector, 4)                                                                               \
        ADD_COLUMNS(vector, 2)                                                                               \
        ADD_COLUMNS(vector, 1)                                                                               \
        ADD_COLUMNS(float, 1)                                                                                \
    }

/* NOLINTBEGIN(bugprone-sizeof-expression): a float is a vector of one lane */
DEFINE_ADDER(add_portably, 16)
#if defined(__x86_64__)
__attribute__((target("avx2"))) DEFINE_ADDER(add_in_avx2, 32) __attribute__((target("avx512f")))
DEFINE_ADDER(add_in_avx512, 64)
#endif
    /* NOLINTEND(bugprone-sizeof-expression) */

    void ab_add_products(float *sums, size_t width, size_t rows, ab_float_rows a, ab_float_rows b)
{
    __typeof__(add_portably) *add = add_portably;
#if defined(__x86_64__)
    const ab_primitives *best = ab_primitive_sets()[0];
    add = best == &ab_avx512_primitives ? add_in_avx512 : best == &ab_avx2_primitives ? add_in_avx2 : add;
#endif
    add(sums, width, rows, a, b);
}
