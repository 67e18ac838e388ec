/* The IPU's arithmetic types. In C, half and its vectors exist only if the compiler has _Float16. */
#ifndef ABELE_IPUDEF_H
#define ABELE_IPUDEF_H

#ifdef __cplusplus

#include <abele_codelet/vectors.hpp>

#else

#ifdef __clang__
#define ABELE_LANES(T, N) ext_vector_type(N)
#else
#define ABELE_LANES(T, N) vector_size((N) * sizeof(T))
#endif
#define ABELE_VECTOR_TYPE(name, T, N) typedef T name __attribute__((ABELE_LANES(T, N), aligned(sizeof(T))));
#ifdef __FLT16_MAX__
typedef _Float16 half;
ABELE_VECTOR_TYPE(half2, half, 2)
ABELE_VECTOR_TYPE(half4, half, 4)
ABELE_VECTOR_TYPE(half8, half, 8)
#endif
#include <abele_codelet/vector_types.h>

#endif

/* The count of a loop that an IPU can run in hardware. */
typedef unsigned short rptsize_t;

#endif
