/* One FP8 element to and from its value, for the library and codelets alike; abele/quarter.h describes the
 * formats. Both directions work on bits, so the CPU's rounding has no effect on them. */
#ifndef ABELE_QUARTER_BITS_H
#define ABELE_QUARTER_BITS_H

#include <stdbool.h>
#include <stdint.h>

static inline int abele_quarter_fraction_bits(uint8_t metadata)
{
    return metadata & 0x80 ? 3 : 2;
}

static inline int abele_quarter_scale(uint8_t metadata)
{
    return (metadata & 0x1f) - (metadata & 0x20);
}

/* Of a normal number, with the scale. */
static inline int abele_quarter_lowest_exponent(uint8_t metadata)
{
    return abele_quarter_scale(metadata) - (metadata & 0x80 ? 7 : 15);
}

/* Rounds to nearest even, or stochastically if it is given 64 random bits as `noise`. */
static inline uint8_t abele_quarter_bits(uint8_t metadata, bool saturates, double value,
                                         const uint64_t *noise)
{
    const int fraction = abele_quarter_fraction_bits(metadata),
              lowest = abele_quarter_lowest_exponent(metadata);
    const uint8_t sign = 0x80, not_a_number = 0x80, largest = 0x7f;
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof bits);
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023, kept = exponent > lowest ? exponent : lowest;
    if (exponent == 1024)
        return not_a_number;

    /* The leading one lands in the exponent field, as does any carry out of the rounding. */
    uint64_t significand = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    int dropped = 52 - fraction + kept - exponent;
    if (dropped > 62) {
        significand = dropped < 62 + 53 ? significand >> (dropped - 62) : 0;
        dropped = 62;
    }
    const uint64_t rounding =
        noise ? *noise >> (64 - dropped) : (UINT64_C(1) << (dropped - 1)) - 1 + (significand >> dropped & 1);
    const uint64_t magnitude =
        ((uint64_t)(kept - lowest) << fraction) + ((significand + rounding) >> dropped);
    if (magnitude > largest && !saturates)
        return not_a_number;
    return (uint8_t)(magnitude == 0 ? 0 : (bits >> 56 & sign) | (magnitude > largest ? largest : magnitude));
}

static inline float abele_quarter_value(uint8_t metadata, uint8_t element)
{
    const int fraction = abele_quarter_fraction_bits(metadata), one = 1 << fraction;
    const int field = (element & 0x7f) >> fraction, significand = (element & (one - 1)) + (field ? one : 0);
    const int exponent = abele_quarter_lowest_exponent(metadata) + (field ? field - 1 : 0) - fraction;
    const uint32_t bits = (uint32_t)(exponent + 127) << 23 | (uint32_t)(element & 0x80) << 24;
    float unit;
    __builtin_memcpy(&unit, &bits, sizeof unit);
    return element == 0x80 ? __builtin_nanf("") : (float)significand * unit;
}

#endif
