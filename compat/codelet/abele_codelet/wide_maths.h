/* Functions that take the place of libm's where vertices run in lanes, and give exactly its results.
 *
 * libm is called for one lane at a time. These find the true value closely, with arithmetic that widens. If
 * all numbers within libm's error of that round to the same float, then that float is libm's. Otherwise they
 * call it. */
#ifndef ABELE_CODELET_WIDE_MATHS_H
#define ABELE_CODELET_WIDE_MATHS_H

#include <stdint.h>

__attribute__((const)) float abele_libm_expf(float x) __asm__("expf");
float abele_wide_expf(float x);

#if defined __FMA__ || defined __ARM_FEATURE_FMA
#define ABELE_MULTIPLY_ADD __builtin_fma
#else
#define ABELE_MULTIPLY_ADD(a, b, c) ((a) * (b) + (c))
#endif

/* Before its last rounding, glibc's is within 2^-33 of the true value, and the series here within 2^-36. */
float abele_wide_expf(float x)
{
    /* x is k ln 2 + r. Adding `shift` rounds k, and leaves it in the lowest bits. */
    const double shift = 0x1.8p52, shifted = ABELE_MULTIPLY_ADD(x, 0x1.71547652b82fep0, shift);
    const double r = ABELE_MULTIPLY_ADD(shifted - shift, -0x1.62e42fefa39efp-1, x), square = r * r;
    double high = ABELE_MULTIPLY_ADD(r, 1.0 / 362880, 1.0 / 40320);
    high = ABELE_MULTIPLY_ADD(high, square, ABELE_MULTIPLY_ADD(r, 1.0 / 5040, 1.0 / 720));
    high = ABELE_MULTIPLY_ADD(high, square, ABELE_MULTIPLY_ADD(r, 1.0 / 120, 1.0 / 24));
    const double low = ABELE_MULTIPLY_ADD(ABELE_MULTIPLY_ADD(r, 1.0 / 6, 0.5), square, 1 + r);
    union {
        double real;
        uint64_t bits;
    } power = {ABELE_MULTIPLY_ADD(high, square * square, low)}, k = {shifted};
    power.bits += k.bits << 52;

    const float below = (float)(power.real * (1 - 0x1p-32)), above = (float)(power.real * (1 + 0x1p-32));
    if (__builtin_expect_with_probability((below == above) & (__builtin_fabsf(x) < 700), 1, 0.99))
        return below;
    return abele_libm_expf(x);
}

#undef ABELE_MULTIPLY_ADD

#endif
