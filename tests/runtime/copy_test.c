/* Every copy routine, against a loop over the elements. */
#include "support/support.h"

#include "runtime/copy.h"

enum { ROOM = 1 << 16, RANK = 3 };

/* Strides that lay the axes out in a random order, with gaps or reversed at random. Returns the first offset.
 */
static int64_t lay_out(generator *random, const int64_t *extents, uint32_t rank, bool may_repeat,
                       int64_t *strides)
{
    int64_t span = 1, offset = 0;
    const size_t first = random_below(random, 2) ? 0 : random_below(random, rank);
    for (uint32_t turn = 0; turn < rank; turn++) {
        const size_t d = (first + turn) % rank;
        strides[d] = span += random_below(random, 5) == 0;
        span *= extents[d];
        const size_t twist = random_below(random, 8);
        if (twist == 0 && may_repeat)
            strides[d] = 0;
        if (twist == 1) {
            offset += (extents[d] - 1) * strides[d];
            strides[d] = -strides[d];
        }
    }
    return offset;
}

static void copies_match_a_plain_loop(void **state)
{
    static uint8_t source[8 * ROOM], expected[8 * ROOM], copied[8 * ROOM];
    generator random = {0};
    for (size_t i = 0; i < sizeof source; i++)
        source[i] = (uint8_t)random_bits(&random);

    const char *names[] = {"contiguous", "fill", "transpose", "column", "rows", "triples"};
    size_t uses[AB_COUNT_OF(names)] = {0};
    for (size_t trial = 0; trial < seed_count(3000); trial++) {
        const uint32_t rank = (uint32_t)random_below(&random, RANK + 1);
        const size_t size = (size_t)1 << random_below(&random, 4);
        int64_t extents[RANK], from[RANK], to[RANK];
        for (uint32_t d = 0; d < rank; d++)
            extents[d] = 2 + (int64_t)random_below(&random, d < 2 ? 70 : 3);
        if (rank && trial % 3 == 0)
            extents[0] = 3;
        ab_axis axes[RANK];
        const ab_block block = {0, rank, lay_out(&random, extents, rank, true, from),
                                lay_out(&random, extents, rank, false, to), axes};
        for (uint32_t d = 0; d < rank; d++)
            axes[d] = (ab_axis){extents[d], from[d], to[d]};

        const size_t bytes = size * (size_t)(4 * ab_block_count(&block) + 8);
        memset(expected, 0, AB_MIN(bytes, sizeof expected));
        memset(copied, 0, AB_MIN(bytes, sizeof copied));
        for (int64_t i = 0; i < ab_block_count(&block); i++) {
            int64_t element = block.offset, place = block.place, rest = i;
            for (uint32_t d = 0; d < rank; rest /= extents[d++]) {
                element += rest % extents[d] * from[d];
                place += rest % extents[d] * to[d];
            }
            memcpy(expected + (size_t)place * size, source + (size_t)element * size, size);
        }

        ab_copy_pair pair;
        const ab_copy_shape shape = ab_copy_shape_of(&block, size, &pair);
        shape.run(&shape, &pair, 1, (char *)copied, (const char *)source);
        assert_true(memcmp(copied, expected, AB_MIN(bytes, sizeof copied)) == 0);
        for (size_t n = 0; n < AB_COUNT_OF(names); n++)
            uses[n] += strcmp(shape.name, names[n]) == 0;
    }
    for (size_t n = 0; n < AB_COUNT_OF(names); n++)
        assert_true(uses[n] > 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(copies_match_a_plain_loop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
