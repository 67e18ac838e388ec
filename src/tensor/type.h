/* What the library needs of element types beyond abele/type.h. */
#ifndef AB_TENSOR_TYPE_H
#define AB_TENSOR_TYPE_H

#include <abele/type.h>

#define AB_LAST_TYPE ABELE_DOUBLE

/* Whether the type is an integer type or bool. */
static inline bool ab_type_is_integral(abele_type type)
{
    return type >= ABELE_BOOL && type <= ABELE_UINT64;
}

float ab_half_to_float(uint16_t half);

/* Rounds to nearest even. */
uint16_t ab_half_from_double(double value);

#endif
