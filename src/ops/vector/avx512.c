/* The primitives in AVX-512. */
#if defined(__x86_64__)
#include <immintrin.h>

#define PRIMITIVES ab_avx512_primitives
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma,popcnt")))
#define VECTOR_BYTES 64
#define SLEEF_FLOAT(name) Sleef_finz_##name##f16_u10avx512f
#define SLEEF_DOUBLE(name) Sleef_finz_##name##d8_u10avx512f

#include "ops/vector/narrowing.h"

#include <stdint.h>

/* The lanes that `left` elements fill. */
static __mmask16 lanes_for(size_t left)
{
    return (__mmask16)((1U << left) - 1);
}

TARGET static void widen_halves(void *out, const void *a, const void *b, const void *c, size_t count)
{
    (void)b, (void)c;
    float *to = out;
    const uint16_t *from = a;
#pragma GCC unroll 4
    for (; count >= 16; count -= 16, to += 16, from += 16)
        _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from)));
    if (count)
        _mm512_mask_storeu_ps(to, lanes_for(count),
                              _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(lanes_for(count), from)));
}

TARGET __attribute__((always_inline)) static inline void narrow(uint16_t *to, const float *from, size_t count,
                                                                bool saturates)
{
#pragma GCC unroll 4
    for (; count >= 16; count -= 16, to += 16, from += 16)
        _mm256_storeu_si256((void *)to, ab_narrow_16(_mm512_loadu_ps(from), saturates));
    if (count)
        _mm256_mask_storeu_epi16(to, lanes_for(count),
                                 ab_narrow_16(_mm512_maskz_loadu_ps(lanes_for(count), from), saturates));
}

TARGET static void narrow_floats(void *out, const void *a, const void *b, const void *c, size_t count)
{
    (void)b, (void)c;
    narrow(out, a, count, false);
}

TARGET static void saturate_floats(void *out, const void *a, const void *b, const void *c, size_t count)
{
    (void)b, (void)c;
    narrow(out, a, count, true);
}

#define MORE_CASTS [ABELE_FLOAT][ABELE_HALF] = widen_halves, [ABELE_HALF][ABELE_FLOAT] = narrow_floats,
#define SATURATE saturate_floats
#define MULTIPLY_ADD _mm512_fmadd_ps
#include "ops/vector/primitives.inc"
#endif
