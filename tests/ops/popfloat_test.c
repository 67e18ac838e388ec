#include "support/support.h"

#include <abele/popfloat.h>

static void overflow_saturates_or_is_a_nan(void **state)
{
    assert_int_equal(abele_popfloat_to_half(-1.5F, true), 0xbe00);
    assert_int_equal(abele_popfloat_to_half(65519, true), 0x7bff);
    assert_int_equal(abele_popfloat_to_half(-1e6F, false), 0xfbff);
    assert_true((abele_popfloat_to_half(65520, true) & 0x7fff) > 0x7c00);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(overflow_saturates_or_is_a_nan)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
