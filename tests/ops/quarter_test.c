/* The FP8 codec against the definition of the formats, and the operators that use it. */
#include "ops/fixture.h"

#include <abele/binding.h>
#include <abele/quarter.h>

#include <math.h>

enum { F143 = 0x80, NOT_A_NUMBER = 0x80 };

static double value_of(unsigned metadata, unsigned element)
{
    const int bits = metadata & F143 ? 3 : 2, bias = metadata & F143 ? 8 : 16;
    const int scale = (int)(metadata & 0x1f) - (int)(metadata & 0x20),
              exponent = (int)(element & 0x7f) >> bits;
    const double fraction = ldexp(element & ((1U << bits) - 1), -bits);
    const double size = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    return ldexp(element & 0x80 ? -size : size, scale);
}

static uint8_t encoded(unsigned metadata, bool saturates, double value)
{
    uint8_t element = 0;
    assert_ok(abele_quarter_encode(&element, (uint8_t)metadata, saturates, ABELE_DOUBLE, &value, 1));
    return element;
}

static void every_element_and_every_tie_is_right(void **state)
{
    (void)state;
    for (unsigned metadata = 0; metadata < 0xc0; metadata += metadata == 0x3f ? 0x41 : 1)
        for (unsigned element = 0; element < 256; element++) {
            double value = 0;
            assert_ok(abele_quarter_decode(ABELE_DOUBLE, &value, (uint8_t)metadata,
                                           &(uint8_t){(uint8_t)element}, 1));
            assert_true(element == NOT_A_NUMBER ? isnan(value) : value == value_of(metadata, element));
            assert_int_equal(encoded(metadata, false, value), element);
            if (element == NOT_A_NUMBER || (element & 0x7f) == 0x7f)
                continue;
            const double tie = (value + value_of(metadata, element + 1)) / 2;
            assert_int_equal(encoded(metadata, false, tie), element + element % 2);
            assert_int_equal(encoded(metadata, false, nextafter(tie, 0)), element);
            assert_int_equal(encoded(metadata, false, nextafter(tie, 2 * tie)), element + 1);
        }
}

static void overflow_gives_nan_or_saturates(void **state)
{
    (void)state;
    assert_int_equal(encoded(F143, false, 247), 0x7f);
    assert_int_equal(encoded(F143, false, 248), NOT_A_NUMBER);
    assert_int_equal(encoded(F143, true, -1e300), 0xff);
    assert_int_equal(encoded(0, true, 1e9), 0x7f);
    assert_int_equal(encoded(0, true, INFINITY), NOT_A_NUMBER);
    assert_int_equal(encoded(0, false, -1e-30), 0);
    uint8_t byte = 0;
    assert_fails(abele_quarter_encode(&byte, 0, false, ABELE_QUARTER, &byte, 1), ABELE_ERROR_TYPE, "quarter");
}

static const abele_tensor *add_quarters(abele_graph *graph, size_t count, int metadata)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, "fp8", ABELE_QUARTER, 1, &count);
    assert_ok(abele_graph_map(graph, tensor, 1) &&
              abele_graph_set_initial(graph, abele_tensor_metadata(tensor), ABELE_SCALAR(metadata)));
    return tensor;
}

static void each_variable_is_cast_by_its_own_metadata(void **state)
{
    const abele_tensor *numbers = add_counting(*state, "numbers", ABELE_INT32, ABELE_DIMS(12));
    const abele_tensor *fine = add_quarters(*state, 12, F143 | 2);
    const abele_tensor *mixed =
        abele_tensor_concat(0, ABELE_TENSORS(add_quarters(*state, 10, 0x3d), add_quarters(*state, 2, F143)));
    abele_program *steps = abele_program_sequence(
        ABELE_PROGRAMS(abele_op_convert(numbers, fine), abele_op_convert_quarters(fine, mixed, false),
                       abele_op_convert(abele_tensor_reverse(mixed, 0), numbers)));
    assert_leaves(*state, steps, numbers, 11, 10, 8, 8, 7, 6, 5, 4, 3, 2, 1, 0);
}

static void numbers_fill_and_pad_by_the_metadata(void **state)
{
    const abele_tensor *numbers = add_counting(*state, "numbers", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *fp8 = add_quarters(*state, 2, F143 | 3);
    const abele_margin margin = {1, 0};
    assert_fails(abele_graph_pad(*state, fp8, 1, &margin, ABELE_SCALAR(5), ABELE_MARGIN_ON_EDGE),
                 ABELE_ERROR_UNSUPPORTED, "'fp8'", "constant");
    const abele_tensor *fixed = abele_graph_add_constant(*state, NULL, ABELE_UINT8, 0, NULL, ABELE_SCALAR(3));
    assert_ok(abele_graph_map(*state, fixed, 0) && abele_tensor_share_metadata(fp8, fixed));
    const abele_tensor *padded =
        abele_graph_pad(*state, fp8, 1, &margin, ABELE_SCALAR(5), ABELE_MARGIN_ON_EDGE);
    assert_leaves(
        *state,
        abele_program_append(abele_op_fill(fp8, ABELE_SCALAR(-96)), abele_op_convert(padded, numbers)),
        numbers, 5, -96, -96);
}

static void one_variable_cannot_take_two_scales(void **state)
{
    const abele_tensor *first = add_quarters(*state, 2, 1), *to = add_quarters(*state, 4, 0);
    const abele_tensor *alike = abele_tensor_concat(0, ABELE_TENSORS(first, add_quarters(*state, 2, 1)));
    const abele_tensor *unlike = abele_tensor_concat(0, ABELE_TENSORS(first, add_quarters(*state, 2, 2)));
    uint8_t *metadata = values_after(*state, abele_program_copy(alike, to), abele_tensor_metadata(to));
    assert_int_equal(*metadata, 1);
    free(metadata);

    abele_program *copy = abele_program_copy(unlike, to);
    abele_engine *engine = abele_engine_create(abele_compile(*state, 1, &copy, NULL), NULL);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "0x01", "0x02", "fp8/metadata");
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_element_and_every_tie_is_right),
                                       cmocka_unit_test(overflow_gives_nan_or_saturates),
                                       graph_test(each_variable_is_cast_by_its_own_metadata),
                                       graph_test(numbers_fill_and_pad_by_the_metadata),
                                       graph_test(one_variable_cannot_take_two_scales)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
