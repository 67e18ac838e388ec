/* `half`, IEEE binary16, and the short vectors, which are all built into the compiler. Codelets are compiled
 * with a native __fp16, so each operation on halves rounds to a half.
 *
 * Abele's headers use only the names here, as a source may have a float2 of its own. ipudef.h gives the
 * IPU's names. */
#ifndef ABELE_CODELET_TYPES_H
#define ABELE_CODELET_TYPES_H

/* A host program may share a header of structs with its codelets. */
#ifdef __clang__
typedef __fp16 abele_half;
#define ABELE_LANES(T, N) ext_vector_type(N)
#else
typedef _Float16 abele_half;
#define ABELE_LANES(T, N) vector_size((N) * sizeof(T))
#endif

/* An IPU aligns nothing to more than 8 bytes. Pointers to vectors may be cast from the address of any
 * element, which -fmax-type-align allows for. */
#define ABELE_VECTOR(name, T, N) typedef T abele_##name __attribute__((ABELE_LANES(T, N)));
#define ABELE_WIDE_VECTOR(name, T, N) typedef T abele_##name __attribute__((ABELE_LANES(T, N), aligned(8)));
ABELE_VECTOR(half2, abele_half, 2)
ABELE_VECTOR(half4, abele_half, 4)
ABELE_VECTOR(float2, float, 2)
ABELE_VECTOR(char2, char, 2)
ABELE_VECTOR(char4, char, 4)
ABELE_VECTOR(uchar2, unsigned char, 2)
ABELE_VECTOR(uchar4, unsigned char, 4)
ABELE_VECTOR(short2, short, 2)
ABELE_VECTOR(short4, short, 4)
ABELE_VECTOR(ushort2, unsigned short, 2)
ABELE_VECTOR(ushort4, unsigned short, 4)
ABELE_VECTOR(int2, int, 2)
ABELE_VECTOR(uint2, unsigned, 2)
ABELE_WIDE_VECTOR(half8, abele_half, 8)
ABELE_WIDE_VECTOR(float4, float, 4)
ABELE_WIDE_VECTOR(int4, int, 4)
ABELE_WIDE_VECTOR(uint4, unsigned, 4)
ABELE_WIDE_VECTOR(longlong2, long long, 2)
ABELE_WIDE_VECTOR(longlong4, long long, 4)
#undef ABELE_WIDE_VECTOR
#undef ABELE_VECTOR
#undef ABELE_LANES

#endif
