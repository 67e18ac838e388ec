/* The two FP8 formats. Both directions work on bits, so the floating-point mode has no effect on them. */
#include "base/error.h"
#include "base/memory.h"

#include <abele/quarter.h>

#include <math.h>
#include <string.h>

enum { SIGN = 0x80, NOT_A_NUMBER = 0x80, LARGEST = 0x7f, BATCH = 256 };

typedef struct format {
    int fraction_bits;
    int lowest_exponent; /* of a normal number, with the scale */
} format;

static format format_of(uint8_t metadata)
{
    const int scale = (metadata & 0x1f) - (metadata & 0x20);
    return metadata & 0x80 ? (format){3, scale - 7} : (format){2, scale - 15};
}

static uint8_t encode(format in, bool saturates, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    if (exponent == 1024)
        return NOT_A_NUMBER;
    if (exponent < in.lowest_exponent - in.fraction_bits - 1)
        return 0;

    /* The leading one lands in the exponent field, as does any carry out of the rounding. */
    const int kept_exponent = AB_MAX(exponent, in.lowest_exponent);
    const int dropped = 52 - in.fraction_bits + kept_exponent - exponent;
    const uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    const uint64_t rounding = (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1);
    const uint64_t magnitude = ((uint64_t)(kept_exponent - in.lowest_exponent) << in.fraction_bits) +
                               ((significand + rounding) >> dropped);
    if (magnitude > LARGEST && !saturates)
        return NOT_A_NUMBER;
    return magnitude == 0 ? 0 : (uint8_t)((bits >> 56 & SIGN) | AB_MIN(magnitude, LARGEST));
}

static float decode(format in, uint8_t element)
{
    const int one = 1 << in.fraction_bits, field = (element & LARGEST) >> in.fraction_bits;
    const int significand = (element & (one - 1)) + (field ? one : 0);
    const int exponent = in.lowest_exponent + AB_MAX(field - 1, 0) - in.fraction_bits;
    const uint32_t bits = (uint32_t)(exponent + 127) << 23 | (uint32_t)(element & SIGN) << 24;
    float unit;
    memcpy(&unit, &bits, sizeof unit);
    return element == NOT_A_NUMBER ? NAN : (float)significand * unit;
}

static bool can_convert(abele_type other, const void *to, const void *from, size_t count)
{
    if (other == ABELE_QUARTER || !abele_type_size(other))
        return ab_fail(ABELE_ERROR_TYPE, "cannot convert between quarter and %s: name another element type",
                       abele_type_name(other));
    return count == 0 || (ab_given(to) && ab_given(from));
}

bool abele_quarter_encode(void *to, uint8_t metadata, bool saturates, abele_type from_type, const void *from,
                          size_t count)
{
    if (!can_convert(from_type, to, from, count))
        return false;
    const format in = format_of(metadata);
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = AB_MIN(count - done, BATCH);
        double values[BATCH];
        abele_type_convert(ABELE_DOUBLE, values, from_type,
                           (const char *)from + done * abele_type_size(from_type), length);
        for (size_t i = 0; i < length; i++)
            ((uint8_t *)to)[done + i] = encode(in, saturates, values[i]);
    }
    return true;
}

bool abele_quarter_decode(abele_type to_type, void *to, uint8_t metadata, const void *from, size_t count)
{
    if (!can_convert(to_type, to, from, count))
        return false;
    const format in = format_of(metadata);
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = AB_MIN(count - done, BATCH);
        float values[BATCH];
        for (size_t i = 0; i < length; i++)
            values[i] = decode(in, ((const uint8_t *)from)[done + i]);
        abele_type_convert(to_type, (char *)to + done * abele_type_size(to_type), ABELE_FLOAT, values,
                           length);
    }
    return true;
}
