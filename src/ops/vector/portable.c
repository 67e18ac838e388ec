/* The primitives in the 128-bit vectors that every x86-64 and 64-bit Arm CPU has. */
#define PRIMITIVES ab_portable_primitives
#define TARGET
#define VECTOR_BYTES 16
#ifdef __x86_64__
#define SLEEF_FLOAT(name) Sleef_cinz_##name##f4_u10sse2
#define SLEEF_DOUBLE(name) Sleef_cinz_##name##d2_u10sse2
#else
#define SLEEF_FLOAT(name) Sleef_finz_##name##f4_u10advsimd
#define SLEEF_DOUBLE(name) Sleef_finz_##name##d2_u10advsimd
#endif
#include "ops/vector/primitives.inc"
