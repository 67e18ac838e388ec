#include "support/support.h"

#include "tensor/cover.h"

enum { RANGE = 6 };

static void small_covers_agree_with_counting(void **state)
{
    size_t exact = 0;
    for (size_t seed = 0; seed < seed_count(50000); seed++) {
        generator random = {seed};
        const ab_cover_point point = ab_cover_point_at(random_bits(&random));
        ab_cover cover = {.point = &point};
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
    const ab_cover_point point = ab_cover_random_point();
    ab_cover cover = {.point = &point};
    ab_cover_add(&cover, &(ab_block){.rank = 2, .axes = left}, true);
    ab_cover_add(&cover, &(ab_block){.rank = 1, .place = side - 1, .axes = column}, true);
    assert_true(ab_cover_is_exact(&cover, (uint64_t)(side * side)));
}

enum { ROWS = 12, COLUMNS = 10 };

/* Cuts a matrix into a grid, and then in half of the cases moves one block, which keeps the total. */
static void grids_agree_with_counting(void **state)
{
    size_t outcomes[2] = {0};
    for (size_t seed = 0; seed < seed_count(300); seed++) {
        generator random = {seed};
        const int64_t height = 2 + (int64_t)random_below(&random, 3),
                      width = random_below(&random, 2) ? 2 : 5;
        const size_t count = (size_t)(ROWS / height * (COLUMNS / width)),
                     moved = random_below(&random, 2 * count);
        ab_arena arena = {0};
        ab_regions regions = {0};
        unsigned uses[2 * ROWS * COLUMNS] = {0};
        for (size_t b = 0; b < count; b++) {
            const int64_t across = COLUMNS / width, row = (int64_t)b / across, column = (int64_t)b % across;
            const int64_t offset = b == moved ? (int64_t)random_below(&random, ROWS * COLUMNS)
                                              : row * height * COLUMNS + column * width;
            ab_regions_add(&regions, &arena,
                           &(ab_block){0, 2, offset, 0, (ab_axis[]){{height, COLUMNS, width}, {width, 1, 1}}},
                           b);
            for (int64_t e = 0; e < height * width; e++)
                uses[offset + e / width * COLUMNS + e % width]++;
        }
        bool is_exact = true;
        for (size_t e = 0; e < ROWS * COLUMNS; e++)
            is_exact &= uses[e] == 1;
        assert_int_equal(ab_regions_cover_exactly(&regions, ROWS * COLUMNS), is_exact);
        assert_false(ab_regions_cover_exactly(&regions, ROWS * COLUMNS + 1));
        outcomes[is_exact]++;
        free(regions.items);
        ab_arena_free(&arena);
    }
    assert_true(outcomes[0] > 0 && outcomes[1] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_covers_agree_with_counting),
        cmocka_unit_test(the_size_of_the_range_does_not_matter),
        cmocka_unit_test(grids_agree_with_counting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
