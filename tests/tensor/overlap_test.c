/* Whether two blocks with any strides overlap, against marking their elements. */
#include "support/support.h"

#include "tensor/region.h"

enum { RANK = 3, ROOM = 1 << 14 };

static ab_block random_block(generator *random, ab_axis *axes, const int64_t *usual_strides)
{
    const ab_block block = {0, (uint32_t)random_below(random, RANK + 1),
                            ROOM / 2 + (int64_t)random_below(random, 300), 0, axes};
    for (uint32_t d = 0; d < block.rank; d++) {
        const int64_t stride = random_below(random, 2) ? usual_strides[d] : (int64_t)random_below(random, 90);
        axes[d] = (ab_axis){2 + (int64_t)random_below(random, random_below(random, 4) ? 4 : 24),
                            random_below(random, 4) ? stride : -stride, 1};
    }
    return block;
}

static int64_t element_at(const ab_block *block, int64_t index)
{
    int64_t element = block->offset;
    for (uint32_t d = 0; d < block->rank; index /= block->axes[d++].extent)
        element += index % block->axes[d].extent * block->axes[d].stride;
    return element;
}

static void overlaps_are_exact(void **state)
{
    size_t counts[2] = {0};
    for (uint64_t seed = 0; seed < seed_count(3000); seed++) {
        generator random = {seed};
        const int64_t strides[RANK] = {seed % 2 ? 2 : 1, 8, 80};
        ab_axis axes[2][RANK];
        const ab_block block = random_block(&random, axes[0], strides),
                       other = random_block(&random, axes[1], strides);
        bool is_marked[ROOM] = {0};
        for (int64_t i = 0; i < ab_block_count(&block); i++)
            is_marked[element_at(&block, i)] = true;

        ab_arena arena = {0};
        ab_regions regions = {0};
        ab_regions_add(&regions, &arena, &other, 0);
        for (size_t r = 0; r < regions.count && r < 4; r++) {
            const ab_block *region = &regions.items[r].block;
            bool overlaps = false;
            for (int64_t i = 0; i < ab_block_count(region); i++)
                overlaps |= is_marked[element_at(region, i)];
            assert_int_equal(ab_block_overlaps(&block, region, NULL), overlaps);
            counts[overlaps]++;
        }
        free(regions.items);
        ab_arena_free(&arena);
    }
    assert_true(counts[0] > 100 && counts[1] > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(overlaps_are_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
