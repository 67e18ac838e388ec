/* Division of signed integers that rounds towards minus infinity. */
#ifndef AB_BASE_FLOOR_H
#define AB_BASE_FLOOR_H

#include <stdint.h>

static inline int64_t ab_divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0));
}

#endif
