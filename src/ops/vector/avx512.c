/* The primitives in AVX-512. */
#if defined(__x86_64__)
#define PRIMITIVES ab_avx512_primitives
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma,popcnt")))
#define VECTOR_BYTES 64
#define SLEEF_FLOAT(name) Sleef_finz_##name##f16_u10avx512f
#define SLEEF_DOUBLE(name) Sleef_finz_##name##d8_u10avx512f
#include "ops/vector/primitives.inc"
#endif
