/* See depthwise.h. */
#include "ops/layer/depthwise.h"

#include "ops/vector/primitives.h"

/* Does columns from `i` on, `vectors` of type V at a time, while so many are left. */
#define ADD_COLUMNS(V, vectors)                                                                              \
    for (const size_t lanes = sizeof(V) / sizeof(float); i + (vectors)*lanes <= width; i += (vectors)*lanes) \
        for (const ab_row_products *p = products; p < products + count; p++) {                               \
            V held[vectors];                                                                                 \
            const float *a = p->a + i, *b = p->b + i;                                                        \
            _Pragma("GCC unroll 4") for (size_t v = 0; v < (vectors); v++) held[v] =                         \
                ((const V *)(p->sums + i))[v];                                                               \
            for (ptrdiff_t row = 0; row < p->rows; row++)                                                    \
                _Pragma("GCC unroll 4") for (size_t v = 0; v < (vectors); v++) held[v] +=                    \
                    ((const V *)(a + row * p->a_pitch))[v] * ((const V *)(b + row * p->b_pitch))[v];         \
            _Pragma("GCC unroll 4") for (size_t v = 0; v < (vectors); v++)((V *)(p->sums + i))[v] = held[v]; \
        }

#define DEFINE_ADDER(name, bytes)                                                                            \
    static void name(size_t width, size_t count, const ab_row_products *products)                            \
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

    void ab_add_products(size_t width, size_t count, const ab_row_products *products)
{
    __typeof__(add_portably) *add = add_portably;
#if defined(__x86_64__)
    const ab_primitives *best = ab_primitive_sets()[0];
    add = best == &ab_avx512_primitives ? add_in_avx512 : best == &ab_avx2_primitives ? add_in_avx2 : add;
#endif
    add(width, count, products);
}
