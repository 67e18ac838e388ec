/* The builtins that compute with floating-point numbers, compare them, classify them or convert them. */
#ifndef ABELE_CODELET_BUILTINS_ARITHMETIC_H
#define ABELE_CODELET_BUILTINS_ARITHMETIC_H

#include <abele_codelet/builtins/define.h>

/* A NaN gives way to the other operand. These are selections, as LLVM's own minimum of halves is a call. */
#define ABELE_MIN(a, b) (((b) < (a)) | ((a) != (a)) ? (b) : (a))
#define ABELE_MAX(a, b) (((b) > (a)) | ((a) != (a)) ? (b) : (a))
#define ABELE_ABS __builtin_elementwise_abs

/* A comparison's lanes are all ones or all zeros. That of two scalars is 1 or 0, so `sign` negates it. */
#define ABELE_COMPARISON(T, form, name, sign, op)                                                            \
    ABELE_INSTRUCTION(T, form, name, (T a, T b), ABELE_BITS_AS(T, sign(a op b)))

#define ABELE_TEST(Mask, T, form, suffix, name, ...)                                                         \
    ABELE_BOTH_NAMES(Mask, name##_##suffix, name, ABELE_TIE_##form, (T a), __VA_ARGS__)

/* What every form of operand has. `Lane` is the type of its lanes, and `Pair` that of two of them. */
#define ABELE_FORM(T, form, suffix, Lane, Pair, Mask, sign)                                                  \
    ABELE_INSTRUCTION(T, form, min, (T a, T b), ABELE_MIN(a, b))                                             \
    ABELE_INSTRUCTION(T, form, max, (T a, T b), ABELE_MAX(a, b))                                             \
    ABELE_INSTRUCTION(T, form, absadd, (T a, T b), ABELE_ABS(a) + ABELE_ABS(b))                              \
    ABELE_INSTRUCTION(T, form, absmax, (T a, T b), __builtin_ipu_##form##max(ABELE_ABS(a), ABELE_ABS(b)))    \
    ABELE_INSTRUCTION(T, form, clamp, (T a, Pair range),                                                     \
                      a > range.y   ? (T)range.y                                                             \
                      : a < range.x ? (T)range.x                                                             \
                                    : a)                                                                     \
    ABELE_COMPARISON(T, form, cmpeq, sign, ==)                                                               \
    ABELE_COMPARISON(T, form, cmpne, sign, !=)                                                               \
    ABELE_COMPARISON(T, form, cmplt, sign, <)                                                                \
    ABELE_COMPARISON(T, form, cmple, sign, <=)                                                               \
    ABELE_COMPARISON(T, form, cmpgt, sign, >)                                                                \
    ABELE_COMPARISON(T, form, cmpge, sign, >=)                                                               \
    ABELE_TEST(Mask, T, form, suffix, isnan, a != a)                                                         \
    ABELE_TEST(Mask, T, form, suffix, isinf, ABELE_ABS(a) == (Lane)__builtin_inff())                         \
    ABELE_TEST(Mask, T, form, suffix, isfinite, ABELE_ABS(a) < (Lane)__builtin_inff())

ABELE_FORM(float, f32, f32, float, abele_float2, int, -(int))
ABELE_FORM(abele_float2, f32v2, v2f32, float, abele_float2, abele_int2, )
ABELE_FORM(abele_half2, f16v2, v2f16, abele_half, abele_half2, abele_short2, )
ABELE_FORM(abele_half4, f16v4, v4f16, abele_half, abele_half2, abele_short4, )

/* ---- Conversions ---- */

/* clang-format off */
ABELE_BUILTIN float __builtin_ipu_f16tof32(abele_half a) { return (float)a; }
ABELE_BUILTIN abele_half __builtin_ipu_f32tof16(float a) { return (abele_half)a; }
ABELE_BUILTIN abele_float2 __builtin_ipu_f16v2tof32(abele_half2 a) { return __builtin_convertvector(a, abele_float2); }
ABELE_BUILTIN abele_half2 __builtin_ipu_f32v2tof16(abele_float2 a) { return __builtin_convertvector(a, abele_half2); }
ABELE_BUILTIN abele_half4 __builtin_ipu_f32v4tof16(abele_float4 a) { return __builtin_convertvector(a, abele_half4); }
/* clang-format on */

/* ---- Across neighbouring lanes ---- */

ABELE_INSTRUCTION(abele_half, f16v2, maxc, (abele_half2 a), __builtin_ipu_f16v2max(a.xx, a.yy).x)
ABELE_INSTRUCTION(abele_half2, f16v4, maxc, (abele_half4 a), __builtin_ipu_f16v2max(a.even, a.odd))
ABELE_INSTRUCTION(float, f16v2, sum, (abele_half2 a), (float)a.x + (float)a.y)
ABELE_INSTRUCTION(abele_float2, f16v4, sum, (abele_half4 a),
                  __builtin_ipu_f16v2tof32(a.even) + __builtin_ipu_f16v2tof32(a.odd))

/* ---- Functions of one number ---- */

#define ABELE_FUNCTION(name, ...)                                                                            \
    ABELE_INSTRUCTION(float, f32, name, (float a), __VA_ARGS__)                                              \
    ABELE_INSTRUCTION(abele_half2, f16v2, name, (abele_half2 a),                                             \
                      __extension__(abele_half2){(abele_half)__builtin_ipu_f32##name((float)a.x),            \
                                                 (abele_half)__builtin_ipu_f32##name((float)a.y)})
ABELE_FUNCTION(exp, __builtin_expf(a))
ABELE_FUNCTION(exp2, __builtin_exp2f(a))
ABELE_FUNCTION(ln, __builtin_logf(a))
ABELE_FUNCTION(log2, __builtin_log2f(a))
ABELE_FUNCTION(tanh, __builtin_tanhf(a))
ABELE_FUNCTION(sigm, 1 / (1 + __builtin_expf(-a)))
ABELE_FUNCTION(rsqrt, 1 / __builtin_sqrtf(a))

/* ---- Classes ---- */

/* The IPU's number for the class of a value with these bits: 1 for a signalling NaN and 2 for a quiet one,
 * and then from 3 to 10 in order of value: infinite, normal, subnormal and zero, negative and then positive.
 */
ABELE_BUILTIN short abele_float_class(unsigned bits, unsigned exponent_bits, unsigned fraction_bits)
{
    const unsigned sign = 1U << (exponent_bits + fraction_bits), normal = 1U << fraction_bits;
    const unsigned magnitude = bits & (sign - 1), infinity = sign - normal;
    const int rank = (magnitude > 0) + (magnitude >= normal) + (magnitude == infinity);
    return (short)(magnitude > infinity ? (magnitude & normal >> 1 ? 2 : 1)
                   : bits & sign        ? 6 - rank
                                        : 7 + rank);
}

#define ABELE_CLASS_32(a) abele_float_class(ABELE_BITS_AS(unsigned, +(a)), 8, 23)
#define ABELE_CLASS_16(Bits, a, lane) abele_float_class(ABELE_BITS_AS(Bits, a)[lane], 5, 10)
ABELE_INSTRUCTION(int, f32, class, (float a), ABELE_CLASS_32(a))
ABELE_INSTRUCTION(abele_short2, f32v2, class, (abele_float2 a),
                  __extension__(abele_short2){ABELE_CLASS_32(a.x), ABELE_CLASS_32(a.y)})
ABELE_INSTRUCTION(abele_short2, f16v2, class, (abele_half2 a),
                  __extension__(abele_short2){ABELE_CLASS_16(abele_ushort2, a, 0),
                                              ABELE_CLASS_16(abele_ushort2, a, 1)})
ABELE_INSTRUCTION(abele_short4, f16v4, class, (abele_half4 a),
                  __builtin_shufflevector(__builtin_ipu_f16v2class(a.lo), __builtin_ipu_f16v2class(a.hi), 0,
                                          1, 2, 3))

#undef ABELE_CLASS_16
#undef ABELE_CLASS_32
#undef ABELE_FUNCTION
#undef ABELE_FORM
#undef ABELE_TEST
#undef ABELE_COMPARISON
#undef ABELE_ABS
#undef ABELE_MAX
#undef ABELE_MIN

#endif
