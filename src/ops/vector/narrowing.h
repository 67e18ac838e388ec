/* Narrowing a vector of floats to halves on x86, as ab_convert does. To saturate, a tiny multiple of each
 * float is added to its clamped value: that brings back an infinity or a NaN, and changes no other half. */
#ifndef AB_OPS_VECTOR_NARROWING_H
#define AB_OPS_VECTOR_NARROWING_H

#include "base/saturation.h"

#if defined(__x86_64__)
#include <float.h>
#include <immintrin.h>
#include <stdint.h>

__attribute__((target("avx2,fma,f16c"))) static inline __m128i ab_narrow_8(__m256 floats, bool saturates)
{
    if (saturates)
        floats = _mm256_fmadd_ps(
            floats, _mm256_set1_ps(FLT_MIN),
            _mm256_max_ps(_mm256_min_ps(floats, _mm256_set1_ps(AB_HALF_MAX)), _mm256_set1_ps(-AB_HALF_MAX)));
    return _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT);
}

__attribute__((target("avx512f,avx512dq"))) static inline __m256i ab_narrow_16(__m512 floats, bool saturates)
{
    enum { LESSER_MAGNITUDE_WITH_FIRST_SIGN = 2 };
    if (saturates)
        floats = _mm512_fmadd_ps(
            floats, _mm512_set1_ps(FLT_MIN),
            _mm512_range_ps(floats, _mm512_set1_ps(AB_HALF_MAX), LESSER_MAGNITUDE_WITH_FIRST_SIGN));
    return _mm512_maskz_cvtps_ph(UINT16_MAX, floats, _MM_FROUND_TO_NEAREST_INT);
}
#endif

#endif
