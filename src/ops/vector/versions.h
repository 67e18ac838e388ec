/* Compiles a kernel's own loop for each instruction set that the primitives have. */
#ifndef AB_OPS_VECTOR_VERSIONS_H
#define AB_OPS_VECTOR_VERSIONS_H

#include "ops/vector/primitives.h"

#define AB_INLINED __attribute__((always_inline)) static inline

/* Defines `static void name(parameters...)`, which runs `call` in the CPU's widest vectors. `call` is of an
 * AB_INLINED function, and `arguments` lists the parameters' names in brackets. */
#if defined(__x86_64__)
#define AB_VERSIONS(name, arguments, call, ...)                                                              \
    __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"))) static void name##_avx512(__VA_ARGS__)     \
    {                                                                                                        \
        call;                                                                                                \
    }                                                                                                        \
    __attribute__((target("avx2"))) static void name##_avx2(__VA_ARGS__)                                     \
    {                                                                                                        \
        call;                                                                                                \
    }                                                                                                        \
    static void name(__VA_ARGS__)                                                                            \
    {                                                                                                        \
        const ab_primitives *best = ab_primitive_sets()[0];                                                  \
        if (best == &ab_avx512_primitives)                                                                   \
            name##_avx512 arguments;                                                                         \
        else if (best == &ab_avx2_primitives)                                                                \
            name##_avx2 arguments;                                                                           \
        else                                                                                                 \
            call;                                                                                            \
    }
#else
#define AB_VERSIONS(name, arguments, call, ...)                                                              \
    static void name(__VA_ARGS__)                                                                            \
    {                                                                                                        \
        call;                                                                                                \
    }
#endif

#endif
