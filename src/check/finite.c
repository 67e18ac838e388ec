#include "check/finite.h"

#include <math.h>
#include <string.h>

/* The values may be a user's, and unaligned. */
static bool is_non_finite(abele_type type, const char *values, size_t index)
{
    if (type == ABELE_HALF) {
        uint16_t bits;
        memcpy(&bits, values + index * sizeof bits, sizeof bits);
        return (bits & 0x7c00) == 0x7c00;
    }
    if (type == ABELE_FLOAT) {
        float value;
        memcpy(&value, values + index * sizeof value, sizeof value);
        return !isfinite(value);
    }
    double value;
    memcpy(&value, values + index * sizeof value, sizeof value);
    return !isfinite(value);
}

size_t ab_first_non_finite(abele_type type, const void *values, size_t count)
{
    size_t index = ab_may_be_non_finite(type) ? 0 : count;
    while (index < count && !is_non_finite(type, values, index))
        index++;
    return index;
}

const char *ab_non_finite_name(abele_type type, const void *value)
{
    double aligned = 0, wide = 0;
    memcpy(&aligned, value, abele_type_size(type));
    abele_type_convert(ABELE_DOUBLE, &wide, type, &aligned, 1);
    return isnan(wide) ? "NaN" : wide > 0 ? "infinity" : "-infinity";
}
