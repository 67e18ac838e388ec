#include <abele/popfloat.h>
#include <abele/type.h>
#include <math.h>

enum { SIGN = 0x8000, LARGEST = 0x7bff, INFINITE = 0x7c00, QUIET_NAN = 0x7e00 };

uint16_t abele_popfloat_to_half(float value, bool overflow_is_nan)
{
    uint16_t bits = 0;
    abele_type_convert(ABELE_HALF, &bits, ABELE_FLOAT, &value, 1);
    return (bits & ~SIGN) != INFINITE || isinf(value)
               ? bits
               : (uint16_t)((bits & SIGN) | (overflow_is_nan ? QUIET_NAN : LARGEST));
}
