#include "support/support.h"

#include "executable/cover.h"

enum { RANGE = 6 };

static void small_covers_agree_with_counting(void **state)
{
    size_t exact = 0;
    for (size_t seed = 0; seed < seed_count(50000); seed++) {
        generator random = {seed};
        ab_cover cover = {.point = random_bits(&random) >> 4};
        unsigned hits[32] = {0};
        for (size_t blocks = 1 + random_below(&random, 2); blocks > 0; blocks--) {
            ab_axis axes[2] = {{1, 0, 0}, {1, 0, 0}};
            ab_block block = {.rank = (uint32_t)random_below(&random, 3),
                              .offset = (int64_t)random_below(&random, 4),
                              .axes = axes};
            for (uint32_t d = 0; d < block.rank; d++) {
                axes[d].extent = 2 + (int64_t)random_below(&random, 2);
                axes[d].stride = (int64_t)random_below(&random, 7) - 3;
                block.offset -= AB_MIN(axes[d].stride, 0) * (axes[d].extent - 1);
            }
            ab_cover_add(&cover, &block, false);
            for (int64_t i = 0; i < axes[0].extent; i++)
                for (int64_t j = 0; j < axes[1].extent; j++)
                    hits[block.offset + i * axes[0].stride + j * axes[1].stride]++;
        }

        bool expected = true;
        for (size_t i = 0; i < AB_COUNT_OF(hits); i++)
            expected &= hits[i] == (i < RANGE);
        assert_int_equal(ab_cover_is_exact(&cover, RANGE), expected);
        exact += expected;
    }
    assert_true(exact > 50);
}

static void the_size_of_the_range_does_not_matter(void **state)
{
    const int64_t side = 1 << 22;
    const ab_axis left[] = {{side, 0, side}, {side - 1, 0, 1}}, column[] = {{side, 0, side}};
    ab_cover cover = {.point = ab_cover_point()};
    ab_cover_add(&cover, &(ab_block){.rank = 2, .axes = left}, true);
    ab_cover_add(&cover, &(ab_block){.rank = 1, .place = side - 1, .axes = column}, true);
    assert_true(ab_cover_is_exact(&cover, (uint64_t)(side * side)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_covers_agree_with_counting),
        cmocka_unit_test(the_size_of_the_range_does_not_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
