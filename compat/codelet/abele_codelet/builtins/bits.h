/* The builtins that combine, count and move bits. Byte 0 of a word is its lowest. */
#ifndef ABELE_CODELET_BUILTINS_BITS_H
#define ABELE_CODELET_BUILTINS_BITS_H

#include <abele_codelet/builtins/define.h>

/* `and`, `or` and `not` are operators in C++, which cannot be passed to a macro as a name. */
#define ABELE_LOGIC_OF(T, Bits, name, suffix, tie, op)                                                       \
    ABELE_BUILTIN T name##_##suffix(T a, T b)                                                                \
    {                                                                                                        \
        return ABELE_BITS_AS(T, ABELE_BITS_AS(Bits, a) op ABELE_BITS_AS(Bits, b));                           \
    }                                                                                                        \
    ABELE_OVERLOAD T name(T a, T b) tie                                                                      \
    {                                                                                                        \
        return name##_##suffix(a, b);                                                                        \
    }
#define ABELE_LOGIC(name, op)                                                                                \
    ABELE_LOGIC_OF(int, int, name, i32, __attribute__((enable_if(1, ""))), op)                               \
    ABELE_LOGIC_OF(float, int, name, f32, , op)                                                              \
    ABELE_LOGIC_OF(abele_float2, abele_int2, name, v2f32, , op)
ABELE_LOGIC(__builtin_ipu_and, &)
ABELE_LOGIC(__builtin_ipu_andc, &~)
ABELE_LOGIC(__builtin_ipu_or, |)
#undef ABELE_LOGIC
#undef ABELE_LOGIC_OF

/* clang-format off */
ABELE_BUILTIN float __builtin_ipu_not_f32(float a) { return ABELE_BITS_AS(float, ~ABELE_BITS_AS(int, a)); }
ABELE_BUILTIN abele_float2 __builtin_ipu_not_v2f32(abele_float2 a) { return (abele_float2)~(abele_int2)a; }
ABELE_OVERLOAD float __builtin_ipu_not(float a) { return __builtin_ipu_not_f32(a); }
ABELE_OVERLOAD abele_float2 __builtin_ipu_not(abele_float2 a) { return __builtin_ipu_not_v2f32(a); }

ABELE_BUILTIN unsigned __builtin_ipu_popc(unsigned a) { return (unsigned)__builtin_popcount(a); }
ABELE_BUILTIN unsigned __builtin_ipu_clz(unsigned a) { return (unsigned)__builtin_clzg(a, 32); }

/* How many bits below the sign are the same as it. */
ABELE_BUILTIN unsigned __builtin_ipu_cms(int a) { return (unsigned)__builtin_clrsb(a); }

/* Reverses the bits of each byte. */
ABELE_BUILTIN unsigned __builtin_ipu_bitrev8(unsigned a) { return __builtin_bswap32(__builtin_bitreverse32(a)); }
/* clang-format on */

/* The bytes of `a` are 0 to 3, and those of `b` 4 to 7. */
#define ABELE_BYTES(a, b, ...)                                                                               \
    ABELE_BITS_AS(unsigned, __builtin_shufflevector(ABELE_BITS_AS(abele_uchar4, a),                          \
                                                    ABELE_BITS_AS(abele_uchar4, b), __VA_ARGS__))
#define ABELE_FROM_ONE(name, ...)                                                                            \
    ABELE_BUILTIN unsigned __builtin_ipu_##name(unsigned a)                                                  \
    {                                                                                                        \
        return ABELE_BYTES(a, a, __VA_ARGS__);                                                               \
    }
#define ABELE_FROM_TWO(name, ...)                                                                            \
    ABELE_BUILTIN unsigned __builtin_ipu_##name(unsigned a, unsigned b)                                      \
    {                                                                                                        \
        return ABELE_BYTES(a, b, __VA_ARGS__);                                                               \
    }
ABELE_FROM_ONE(sort8, 0, 2, 1, 3)
ABELE_FROM_ONE(swap8, 1, 0, 3, 2)
ABELE_FROM_TWO(roll8l, 3, 4, 5, 6)
ABELE_FROM_TWO(roll8r, 1, 2, 3, 4)
ABELE_FROM_TWO(shuf8x8lo, 0, 4, 1, 5)
ABELE_FROM_TWO(shuf8x8hi, 2, 6, 3, 7)
ABELE_FROM_TWO(sort8x8lo, 0, 2, 4, 6)
ABELE_FROM_TWO(sort8x8hi, 1, 3, 5, 7)
#undef ABELE_FROM_TWO
#undef ABELE_FROM_ONE
#undef ABELE_BYTES

/* The lanes of `a` are 0 and 1, and those of `b` 2 and 3. */
#define ABELE_FROM_PAIRS(T, name, ...)                                                                       \
    ABELE_BUILTIN T __builtin_ipu_##name(T a, T b)                                                           \
    {                                                                                                        \
        return __builtin_shufflevector(a, b, __VA_ARGS__);                                                   \
    }
ABELE_FROM_PAIRS(abele_half2, roll16, 1, 2)
ABELE_FROM_PAIRS(abele_half2, sort4x16lo, 0, 2)
ABELE_FROM_PAIRS(abele_half2, sort4x16hi, 1, 3)
ABELE_FROM_PAIRS(abele_float2, roll32, 1, 2)
ABELE_FROM_PAIRS(abele_float2, sort4x32lo, 0, 2)
ABELE_FROM_PAIRS(abele_float2, sort4x32hi, 1, 3)
#undef ABELE_FROM_PAIRS

#endif
