/* The primitives in AVX2. */
#if defined(__x86_64__)
#include <immintrin.h>

#define PRIMITIVES ab_avx2_primitives
#define TARGET __attribute__((target("avx2,fma,popcnt")))
#define VECTOR_BYTES 32
#define SLEEF_FLOAT(name) Sleef_finz_##name##f8_u10avx2
#define SLEEF_DOUBLE(name) Sleef_finz_##name##d4_u10avx2
#define MULTIPLY_ADD _mm256_fmadd_ps
#include "ops/vector/primitives.inc"
#endif
