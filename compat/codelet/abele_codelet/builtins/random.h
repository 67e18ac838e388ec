/* The builtins that draw random numbers. They have the IPU's distributions, but not its bits. */
#ifndef ABELE_CODELET_BUILTINS_RANDOM_H
#define ABELE_CODELET_BUILTINS_RANDOM_H

#include <abele_codelet/builtins/arithmetic.h>
#include <abele_codelet/random_bits.h>

ABELE_BUILTIN unsigned __builtin_ipu_urand32(void)
{
    return (unsigned)(abele_random_bits() >> 32);
}

ABELE_BUILTIN unsigned long long __builtin_ipu_urand64(void)
{
    return abele_random_bits();
}

/* Uniform between -0.5 and 0.5. */
ABELE_BUILTIN float __builtin_ipu_urand_f32(void)
{
    return ((float)(abele_random_bits() >> 41) + 0.5F) / 8388608 - 0.5F;
}

ABELE_BUILTIN abele_half __builtin_ipu_urand_f16(void)
{
    return (abele_half)__builtin_ipu_urand_f32();
}

/* Close to a standard normal number: the centred sum of twelve uniform 5-bit numbers, scaled. */
static inline float abele_random_normal(void)
{
    uint64_t bits = abele_random_bits();
    int sum = 0;
    for (int i = 0; i < 12; i++, bits >>= 5)
        sum += (int)(bits & 31);
    return (float)(sum - 186) / 32;
}

ABELE_BUILTIN abele_float2 __builtin_ipu_f32v2grand(void)
{
    abele_float2 pair;
    pair.x = abele_random_normal();
    pair.y = abele_random_normal();
    return pair;
}

ABELE_BUILTIN abele_half2 __builtin_ipu_f16v2grand(void)
{
    return __builtin_ipu_f32v2tof16(__builtin_ipu_f32v2grand());
}

/* Four masks, each of which is all ones with a chance in 65536 that is the low 17 bits of `chance`. */
ABELE_BUILTIN abele_int4 abele_random_masks(float chance)
{
    const abele_int4 draws =
        __builtin_convertvector(ABELE_BITS_AS(abele_ushort4, abele_random_bits()), abele_int4);
    return draws < (ABELE_BITS_AS(int, chance) & 0x1ffff);
}

ABELE_INSTRUCTION(abele_float2, f32v2, rmask, (abele_float2 a, float chance),
                  (abele_float2)((abele_int2)a &abele_random_masks(chance).lo))
ABELE_INSTRUCTION(abele_half4, f16v4, rmask, (abele_half4 a, float chance),
                  (abele_half4)((abele_short4)a &__builtin_convertvector(abele_random_masks(chance),
                                                                         abele_short4)))

#endif
