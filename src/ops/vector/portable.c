/* The primitives in the 128-bit vectors that every x86-64 and 64-bit Arm CPU has. */
#define PRIMITIVES ab_portable_primitives
#define TARGET
#define VECTOR_BYTES 16
#define SLEEF_FLOAT(name) Sleef_##name##f4_u10
#define SLEEF_DOUBLE(name) Sleef_##name##d2_u10
#include "ops/vector/primitives.inc"
