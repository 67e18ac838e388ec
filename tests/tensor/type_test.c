#include "support/support.h"

#include "base/memory.h"
#include "tensor/type.h"

#include <math.h>

static void every_half_has_the_value_that_its_fields_give(void **state)
{
    for (unsigned half = 0; half < 0x7c00; half++) {
        const unsigned exponent = half >> 10, fraction = half & 0x3ff;
        const double value = exponent ? ldexp(1024 + fraction, (int)exponent - 25) : ldexp(fraction, -24);
        assert_true(ab_half_to_float((uint16_t)half) == value);
        assert_true(ab_half_to_float((uint16_t)(half | 0x8000)) == -value);
        assert_int_equal(ab_half_from_double(value), half);
        assert_int_equal(ab_half_from_double(-value), half | 0x8000);
    }
    assert_true(isinf(ab_half_to_float(0x7c00)) && isnan(ab_half_to_float(0x7c01)));
}

static void rounding_to_half_is_to_nearest_even(void **state)
{
    for (uint16_t below = 0; below < 0x7c00; below++) {
        const double above = below == 0x7bff ? 65536 : ab_half_to_float(below + 1);
        const double tie = (ab_half_to_float(below) + above) / 2;
        assert_int_equal(ab_half_from_double(nextafter(tie, 0)), below);
        assert_int_equal(ab_half_from_double(tie), below + below % 2);
        assert_int_equal(ab_half_from_double(nextafter(tie, INFINITY)), below + 1);
    }
    assert_int_equal(ab_half_from_double(1e300), 0x7c00);
    assert_int_equal(ab_half_from_double(-1e-300), 0x8000);
}

static void bulk_conversion_has_the_bits_of_the_scalar_one(void **state)
{
    enum { COUNT = 65536 + 5 };
    static char halves[1 + 2 * COUNT], floats[1 + 4 * COUNT]; /* used from an odd address */
    for (size_t i = 0; i < COUNT; i++)
        memcpy(halves + 1 + 2 * i, &(uint16_t){(uint16_t)i}, 2);
    assert_ok(abele_type_convert(ABELE_FLOAT, floats + 1, ABELE_HALF, halves + 1, COUNT));
    for (size_t i = 0; i < COUNT; i++)
        assert_memory_equal(floats + 1 + 4 * i, &(float){ab_half_to_float((uint16_t)i)}, 4);

    generator random = {0};
    for (size_t i = 0; i < COUNT; i++)
        memcpy(floats + 1 + 4 * i, &(uint32_t){(uint32_t)random_bits(&random) & (i % 2 ? ~0U : ~0xfffU)}, 4);
    assert_ok(abele_type_convert(ABELE_HALF, halves + 1, ABELE_FLOAT, floats + 1, COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        float value;
        memcpy(&value, floats + 1 + 4 * i, 4);
        assert_memory_equal(halves + 1 + 2 * i, &(uint16_t){ab_half_from_double(value)}, 2);
    }
}

/* Checks that one value of C type `from` converts to `expected`, of C type `to`. */
#define assert_converts(from, value, to, expected)                                                           \
    do {                                                                                                     \
        to result;                                                                                           \
        assert_ok(                                                                                           \
            abele_type_convert(ABELE_TYPE_OF(result), &result, ABELE_TYPE_OF((from)0), &(from){value}, 1));  \
        assert_memory_equal(&result, &(to){expected}, sizeof result);                                        \
    } while (0)

static void integers_convert_as_casts_do(void **state)
{
    assert_converts(int64_t, INT64_MAX - 1, uint64_t, INT64_MAX - 1);
    assert_converts(int8_t, -2, uint64_t, UINT64_MAX - 1);
    assert_converts(int32_t, 0x1ff, int8_t, -1);
    assert_converts(int32_t, 0x100, bool, true);
    assert_converts(uint64_t, UINT64_MAX, double, 0x1p64);
    assert_converts(int16_t, -7, float, -7);
    /* Through a double this would be a tie, and round down. */
    assert_converts(int64_t, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1, float, 0x1.000002p60F);
}

static void reals_saturate(void **state)
{
    assert_converts(double, -2.9, int32_t, -2);
    assert_converts(double, 1e30, int32_t, INT32_MAX);
    assert_converts(double, 0x1p63, int64_t, INT64_MAX);
    assert_converts(double, 0x1p63, uint64_t, UINT64_C(1) << 63);
    assert_converts(float, -INFINITY, int64_t, INT64_MIN);
    assert_converts(float, -1, uint16_t, 0);
    assert_converts(float, NAN, int16_t, 0);
    assert_converts(float, 0.25F, bool, true);
}

static void small_numbers_survive_every_pair_of_types(void **state)
{
    enum { COUNT = 1000 };
    static double original[COUNT], first[COUNT], second[COUNT], result[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        original[i] = (double)(i % 127);
    for (abele_type a = ABELE_CHAR; a <= AB_LAST_TYPE; a++)
        for (abele_type b = ABELE_CHAR; b <= AB_LAST_TYPE; b++) {
            if (a == ABELE_QUARTER || b == ABELE_QUARTER)
                continue;
            assert_ok(abele_type_convert(a, first, ABELE_DOUBLE, original, COUNT) &&
                      abele_type_convert(b, second, a, first, COUNT) &&
                      abele_type_convert(ABELE_DOUBLE, result, b, second, COUNT));
            assert_memory_equal(result, original, sizeof result);
        }
}

static void what_cannot_convert_is_refused(void **state)
{
    float value = 0;
    assert_fails(abele_type_convert(ABELE_QUARTER, &value, ABELE_FLOAT, &value, 1), ABELE_ERROR_UNSUPPORTED,
                 "quarter");
    assert_fails(abele_type_convert(99, &value, ABELE_FLOAT, &value, 1), ABELE_ERROR_TYPE, "99");
    assert_fails(abele_type_convert(ABELE_HALF, NULL, ABELE_FLOAT, &value, 1), ABELE_ERROR_ARGUMENT, "null");
    assert_int_equal(abele_type_size(99), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_has_the_value_that_its_fields_give),
        cmocka_unit_test(rounding_to_half_is_to_nearest_even),
        cmocka_unit_test(bulk_conversion_has_the_bits_of_the_scalar_one),
        cmocka_unit_test(integers_convert_as_casts_do),
        cmocka_unit_test(reals_saturate),
        cmocka_unit_test(small_numbers_survive_every_pair_of_types),
        cmocka_unit_test(what_cannot_convert_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
