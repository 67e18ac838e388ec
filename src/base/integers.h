/* Arithmetic and ordering of integers, beyond what memory.h needs. */
#ifndef AB_BASE_INTEGERS_H
#define AB_BASE_INTEGERS_H

#include "base/memory.h"

/* The greatest common divisor; that of `a` and 0 is `a`. */
static inline size_t ab_gcd(size_t a, size_t b)
{
    return b ? ab_gcd(b, a % b) : a;
}

/* Rounds towards minus infinity. */
static inline int64_t ab_divide_down(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor != 0 && (value < 0) != (divisor < 0));
}

/* The product must be known to fit. */
static inline size_t ab_product_of(size_t count, const size_t *factors)
{
    size_t product = 1;
    for (size_t i = 0; i < count; i++)
        product *= factors[i];
    return product;
}

/* For qsort and bsearch. */
static inline int ab_compare_sizes(const void *a, const void *b)
{
    return AB_COMPARE(*(const size_t *)a, *(const size_t *)b);
}

static inline int ab_compare_uint32(const void *a, const void *b)
{
    return AB_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static inline int ab_compare_int64(const void *a, const void *b)
{
    return AB_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

#endif
