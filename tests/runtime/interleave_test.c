/* Interleaving and its inverse, against a loop over the elements. */
#include "support/support.h"

#include "runtime/interleave.h"

enum { MOST_LANES = 16, LONGEST = 19, SLOT = 8 * (LONGEST + 4), ROOM = MOST_LANES * SLOT };

static void runs_go_into_lanes_and_back(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(500); seed++) {
        generator random = {seed};
        size_t starts[MOST_LANES];
        const ab_lane_runs runs = {1 + random_below(&random, LONGEST), 2U << random_below(&random, 4),
                                   1U << random_below(&random, 4)};
        const size_t first_slot = random_below(&random, MOST_LANES);
        for (size_t lane = 0; lane < runs.lanes; lane++)
            starts[lane] = (first_slot + 5 * lane) % MOST_LANES * SLOT + runs.size * random_below(&random, 4);

        char source[ROOM], vectors[ROOM] = {0}, expected[ROOM] = {0}, back[ROOM] = {0}, kept[ROOM] = {0};
        for (size_t i = 0; i < ROOM; i++)
            source[i] = (char)random_bits(&random);
        for (size_t lane = 0; lane < runs.lanes; lane++)
            for (size_t i = 0; i < runs.count; i++) {
                const size_t element = starts[lane] + i * runs.size;
                memcpy(expected + (i * runs.lanes + lane) * runs.size, source + element, runs.size);
                memcpy(kept + element, source + element, runs.size);
            }
        ab_interleave(&runs, starts, vectors, source);
        assert_memory_equal(vectors, expected, ROOM);
        ab_deinterleave(&runs, starts, back, vectors);
        assert_memory_equal(back, kept, ROOM);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_go_into_lanes_and_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
