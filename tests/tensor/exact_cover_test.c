/* The test for an exact cover, against a count for each element. */
#include "support/support.h"
#include "tensor/exact_cover.h"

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
    const struct CMUnitTest tests[] = {cmocka_unit_test(grids_agree_with_counting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
