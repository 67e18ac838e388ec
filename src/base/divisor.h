#ifndef AB_BASE_DIVISOR_H
#define AB_BASE_DIVISOR_H

#include <stddef.h>

/* The greatest common divisor; that of `a` and 0 is `a`. */
static inline size_t ab_gcd(size_t a, size_t b)
{
    return b ? ab_gcd(b, a % b) : a;
}

#endif
