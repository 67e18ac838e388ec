#include "support/support.h"

#include "base/text.h"
#include "runtime/print.h"

#include <math.h>

static abele_print_format format;

static int use_default_format(void **state)
{
    format = abele_print_format_default();
    return 0;
}

static void assert_prints(const char *expected, abele_type type, size_t rank, const size_t *shape,
                          const void *data)
{
    ab_text text;
    ab_print_values(ab_text_open(&text), 0, &format, type, &(ab_shape){rank, shape}, data);
    char *printed = ab_text_close(&text);
    assert_string_equal(printed, expected);
    free(printed);
}

#define VECTOR(type, ...)                                                                                    \
    ABELE_TYPE_OF((type)0), 1, &(size_t){sizeof((type[]){__VA_ARGS__}) / sizeof(type)}, (type[])             \
    {                                                                                                        \
        __VA_ARGS__                                                                                          \
    }

static const int counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

static void elements_are_aligned_to_the_widest(void **state)
{
    assert_prints("[ 7 40]", VECTOR(int, 7, 40));
    assert_prints("[-128    5]", VECTOR(int8_t, -128, 5));
    assert_prints("[18446744073709551615]", VECTOR(uint64_t, UINT64_MAX));
    assert_prints("[ true false]", VECTOR(bool, true, false));
    assert_prints("[3.0000000 0.2500000]", VECTOR(float, 3, 0.25F));
    assert_prints("[-12.5000000   0.0000000         nan        -inf]",
                  VECTOR(float, -12.5F, 0, -NAN, -INFINITY));
    assert_prints("[1.5000000]", ABELE_HALF, ABELE_DIMS(1), &(uint16_t){0x3e00});
    assert_prints("[0x3c]", ABELE_QUARTER, ABELE_DIMS(1), &(uint8_t){0x3c});
}

static void a_wide_range_turns_scientific(void **state)
{
    assert_prints("[2.5000000e-01 1.0000000e+03]", VECTOR(float, 0.25F, 1000));
    assert_prints("[1.0000000e+08]", VECTOR(double, 1e8));
    assert_prints("[5.0000000e-05]", VECTOR(double, 5e-5));
    format.float_style = ABELE_FLOAT_FIXED;
    format.digits = 3;
    assert_prints("[   0.25 1000.00]", VECTOR(float, 0.25F, 1000));
    format.float_style = ABELE_FLOAT_SCIENTIFIC;
    assert_prints("[3.00e+00]", VECTOR(float, 3));
}

static void the_older_format_can_be_asked_for(void **state)
{
    format = (abele_print_format){.separator = ',', .open_bracket = '{', .close_bracket = '}'};
    assert_prints("{3,0.25,0.1,100,1e+20}", VECTOR(float, 3, 0.25F, 0.1F, 100, 1e20F));
    assert_prints("{0.1}", ABELE_HALF, ABELE_DIMS(1), &(uint16_t){0x2e66});
    assert_prints("{7,40}", VECTOR(int, 7, 40));
}

static void each_rank_has_its_layout(void **state)
{
    assert_prints("5", ABELE_INT32, 0, NULL, &counting[5]);
    assert_prints("[]", ABELE_INT32, ABELE_DIMS((size_t)1 << 40, 0), counting);
    assert_prints("[\n [ 7  8]\n [ 9 10]\n]", ABELE_INT32, ABELE_DIMS(2, 2), &counting[7]);
    assert_prints("[\n [\n  [0 1]\n ]\n [\n  [2 3]\n ]\n]", ABELE_INT32, ABELE_DIMS(2, 1, 2), counting);
}

static void long_rows_wrap_after_their_separator(void **state)
{
    format.line_width = 8;
    assert_prints("[\n [0 1 2 \n   3 4]\n]", ABELE_INT32, ABELE_DIMS(1, 5), counting);
}

static void large_tensors_show_their_edges(void **state)
{
    format.summarise_above = 15;
    format.edge_items = 1;
    assert_prints("[\n [ 0 ...  3]\n ...\n [12 ... 15]\n]", ABELE_INT32, ABELE_DIMS(4, 4), counting);
    assert_prints("[\n [ 0 ...  7]\n [ 8 ... 15]\n]", ABELE_INT32, ABELE_DIMS(2, 8), counting);
    format.edge_items = 0;
    assert_prints("[...]", ABELE_INT32, ABELE_DIMS(16), counting);
    assert_prints("[0 1 2]", ABELE_INT32, ABELE_DIMS(3), counting);

    /* What is not shown affects neither the notation nor the width. */
    format.summarise_above = 2;
    format.edge_items = 1;
    assert_prints("[1.0000000 ... 2.0000000]", VECTOR(float, 1, 1e30F, 2));
}

#define TEST(name) cmocka_unit_test_setup(name, use_default_format)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(elements_are_aligned_to_the_widest),   TEST(a_wide_range_turns_scientific),
        TEST(the_older_format_can_be_asked_for),    TEST(each_rank_has_its_layout),
        TEST(long_rows_wrap_after_their_separator), TEST(large_tensors_show_their_edges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
