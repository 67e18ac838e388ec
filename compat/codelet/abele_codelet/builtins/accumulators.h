/* The builtins that compute in a worker's accumulators, which are floats. Products and sums round apart. */
#ifndef ABELE_CODELET_BUILTINS_ACCUMULATORS_H
#define ABELE_CODELET_BUILTINS_ACCUMULATORS_H

#include <abele_codelet/builtins/arithmetic.h>
#include <abele_codelet/context.h>

#define ABELE_PAIR(index) abele_accumulators.pairs[0][index]

/* Works out `a + TAS * b`, and gives the result of the call before. */
ABELE_BUILTIN abele_float2 __builtin_ipu_f32v2axpy(abele_float2 a, abele_float2 b)
{
    const abele_float2 before = ABELE_PAIR(0);
    ABELE_PAIR(0) = abele_accumulators.scale * b + a;
    return before;
}

/* Adds the outer product. The hardware ignores the third operand. */
ABELE_BUILTIN void __builtin_ipu_f32v2aop(abele_float2 a, abele_float2 b, int unused)
{
    (void)unused;
    ABELE_PAIR(0) += a * b.x;
    ABELE_PAIR(1) += a * b.y;
}

/* Each two neighbouring lanes add their dot product to one accumulator. */
ABELE_BUILTIN void __builtin_ipu_f16v2cmac(abele_half2 a, abele_half2 b)
{
    const abele_float2 products = __builtin_ipu_f16v2tof32(a) * __builtin_ipu_f16v2tof32(b);
    ABELE_PAIR(0).x += products.x + products.y;
}

ABELE_BUILTIN void __builtin_ipu_f16v4cmac(abele_half4 a, abele_half4 b)
{
    const abele_float4 products =
        __builtin_convertvector(a, abele_float4) * __builtin_convertvector(b, abele_float4);
    ABELE_PAIR(0) += products.even + products.odd;
}

/* clang-format off */
ABELE_OVERLOAD void __builtin_ipu_cmac(abele_half2 a, abele_half2 b) { __builtin_ipu_f16v2cmac(a, b); }
ABELE_OVERLOAD void __builtin_ipu_cmac(abele_half4 a, abele_half4 b) { __builtin_ipu_f16v4cmac(a, b); }
/* clang-format on */

#undef ABELE_PAIR

/* Takes the first pair of a chain, moves the others up, and puts `last` at its end. */
ABELE_BUILTIN abele_float2 abele_shift_accumulators(abele_float2 last, int chain)
{
    abele_float2 *pairs = abele_accumulators.pairs[chain];
    const abele_float2 first = pairs[0];
    for (int i = 1; i < ABELE_ACCUMULATOR_PAIRS; i++)
        pairs[i - 1] = pairs[i];
    pairs[ABELE_ACCUMULATOR_PAIRS - 1] = last;
    return first;
}

/* With any other flags, the call is to a symbol that only the hardware has. */
#define ABELE_GINA(T, name, ...)                                                                             \
    __attribute__((overloadable)) T name(T last, int flags) __asm__("__builtin_ipu_gina");                   \
    ABELE_OVERLOAD T name(T last, int flags) __attribute__((enable_if(flags == 0 || flags == 1, "")))        \
    {                                                                                                        \
        return __VA_ARGS__;                                                                                  \
    }
ABELE_GINA(abele_float2, __builtin_ipu_f32v2gina, abele_shift_accumulators(last, flags))
ABELE_GINA(abele_float2, __builtin_ipu_gina, abele_shift_accumulators(last, flags))
ABELE_GINA(abele_half2, __builtin_ipu_f16v2gina,
           __builtin_ipu_f32v2tof16(abele_shift_accumulators(__builtin_ipu_f16v2tof32(last), flags)))
ABELE_GINA(abele_half2, __builtin_ipu_gina,
           __builtin_ipu_f32v2tof16(abele_shift_accumulators(__builtin_ipu_f16v2tof32(last), flags)))
#undef ABELE_GINA

#endif
