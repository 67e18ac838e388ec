/* How two elements of one type combine, wherever that is: in a map, a reduction, an update or a collective.
 *
 * These are expressions, so that loops over them vectorise. They evaluate their arguments more than once. */
#ifndef AB_BASE_ARITHMETIC_H
#define AB_BASE_ARITHMETIC_H

#include <stdint.h>

/* Integers are added and multiplied unsigned, so that they wrap. */
#define AB_WRAPPING(x)                                                                                       \
    _Generic((x), float : (x), double : (x), int64_t : (uint64_t)(x), uint64_t : (x), default : (uint32_t)(x))
#define AB_PLUS(a, b) ((__typeof__(a))(AB_WRAPPING(a) + AB_WRAPPING(b)))
#define AB_TIMES(a, b) ((__typeof__(a))(AB_WRAPPING(a) * AB_WRAPPING(b)))

/* A number is preferred to a NaN, and of two that are equal, such as the zeros, the first. */
#define AB_IS_NAN(x) __builtin_isnan(_Generic((x), float : (x), double : (x), default : 0.0F))
#define AB_SMALLER(a, b) ((b) < (a) || AB_IS_NAN(a) ? (b) : (a))
#define AB_LARGER(a, b) ((b) > (a) || AB_IS_NAN(a) ? (b) : (a))

#endif
