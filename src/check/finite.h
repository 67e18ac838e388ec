/* NaNs and infinities. */
#ifndef AB_CHECK_FINITE_H
#define AB_CHECK_FINITE_H

#include <abele/type.h>

static inline bool ab_may_be_non_finite(abele_type type)
{
    return type == ABELE_HALF || type == ABELE_FLOAT || type == ABELE_DOUBLE;
}

/* The index of the first, or `count`. */
size_t ab_first_non_finite(abele_type type, const void *values, size_t count);

/* "NaN", "infinity" or "-infinity" */
const char *ab_non_finite_name(abele_type type, const void *value);

#endif
