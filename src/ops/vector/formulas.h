/* What the formulas of operations.def are written with, and those of the casts. T is the arguments' type. */
#ifndef AB_OPS_VECTOR_FORMULAS_H
#define AB_OPS_VECTOR_FORMULAS_H

#include "base/arithmetic.h"
#include "base/memory.h"

#include <math.h>

/* clang-format off */
#define WIDTH ((T)(8 * sizeof(T)))
#define MATH(name) _Generic((T)0, float: name##f, double: name)
#define JUST_UNDER_HALF _Generic((T)0, float: 0x1.fffffep-2F, double: 0x1.fffffffffffffp-2)
#define NEGATED(x) (T)(0 - (uint64_t)(x))
#define CLAMPED(x, low, high) (((x) < (low) ? (low) : (x)) > (high) ? (high) : (x) < (low) ? (low) : (x))

/* The casts that are worth vectorising; abele_type_convert does the rest, and defines them all. */
#define SATURATED(Out, low, high) (isnan(a) ? 0 : a >= (T)(high) ? (high) : a <= (T)(low) ? (low) : (Out)a)
#define NARROW_CASTS(TYPE, Type, low, high)                                                                  \
    CAST(INT32, int32_t, TYPE, Type, a) CAST(FLOAT, float, TYPE, Type, a)                                    \
    CAST(TYPE, Type, INT32, int32_t, a) CAST(TYPE, Type, FLOAT, float, SATURATED(Type, low, high))
#define CASTS                                                                                                \
    NARROW_CASTS(INT8, int8_t, INT8_MIN, INT8_MAX) NARROW_CASTS(UINT8, uint8_t, 0, UINT8_MAX)                \
    NARROW_CASTS(INT16, int16_t, INT16_MIN, INT16_MAX) NARROW_CASTS(UINT16, uint16_t, 0, UINT16_MAX)         \
    NARROW_CASTS(UINT32, uint32_t, 0, UINT32_MAX)                                                            \
    CAST(INT32, int32_t, BOOL, uint8_t, a != 0) CAST(FLOAT, float, BOOL, uint8_t, a != 0)                    \
    CAST(BOOL, uint8_t, INT32, int32_t, a != 0) CAST(BOOL, uint8_t, FLOAT, float, a != 0)                    \
    CAST(FLOAT, float, INT32, int32_t, a) CAST(INT32, int32_t, FLOAT, float, SATURATED(int32_t, INT32_MIN, INT32_MAX)) \
    CAST(FLOAT, float, DOUBLE, double, a) CAST(DOUBLE, double, FLOAT, float, a)
/* clang-format on */

#endif
