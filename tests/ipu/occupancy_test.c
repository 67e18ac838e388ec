#include "support/support.h"

#include "ipu/occupancy.h"
#include "ipu/planner.h"

/* The reference is a mask of moments for each byte. */
static void first_fit_agrees_with_a_table_of_bytes(void **state)
{
    enum { REQUESTS = 40, MOST_BYTES = 40, MEMORY = REQUESTS * 128 };
    for (size_t seed = 0; seed < seed_count(200); seed++) {
        generator random = {seed};
        const size_t moments = 1 + random_below(&random, 64);
        ab_occupancy *occupancy = ab_occupancy_create(moments);
        for (int tile = 0; tile < 2; tile++) {
            uint64_t taken[MEMORY] = {0};
            ab_occupancy_clear(occupancy);
            for (int request = 0; request < REQUESTS; request++) {
                ab_live_range life = {.is_endless = random_below(&random, 10) == 0};
                uint64_t mask = life.is_endless ? UINT64_MAX : 0;
                for (size_t first = random_below(&random, moments); first < moments;) {
                    const size_t last = first + random_below(&random, moments - first) / 2;
                    AB_PUSH(&life.intervals, (ab_interval){first, last});
                    mask |= (UINT64_MAX >> (63 - (last - first))) << first;
                    first = last + 1 + random_below(&random, moments);
                }
                const size_t bytes = 1 + random_below(&random, MOST_BYTES), from = random_below(&random, 50),
                             alignment = (size_t)AB_LEAST_ALIGNMENT << random_below(&random, 3);
                size_t expected = ab_round_up(from, alignment);
                for (size_t at = expected; at < expected + bytes; at++)
                    if (at >= expected && taken[at] & mask)
                        expected = ab_round_up(at + 1, alignment);

                const bool is_lasting = random_below(&random, 4);
                ab_occupancy_choose(occupancy, &life);
                assert_int_equal(ab_occupancy_find(occupancy, from, bytes, alignment), expected);
                ab_occupancy_take(occupancy, expected, expected + bytes, is_lasting);
                assert_true(ab_occupancy_find(occupancy, from, bytes, alignment) >= expected + bytes);
                for (size_t at = expected; is_lasting && at < expected + bytes; at++)
                    taken[at] |= mask;
                free(life.intervals.items);
            }
        }
        ab_occupancy_destroy(occupancy);
    }
}

/* As activations do between a forward and a backward pass. */
static void nested_lives_are_stacked(void **state)
{
    const size_t count = 20000;
    ab_occupancy *occupancy = ab_occupancy_create(2 * count);
    for (size_t i = 0; i < count; i++) {
        const ab_live_range life = {.intervals = {&(ab_interval){i, 2 * count - 1 - i}, 1, 1}};
        ab_occupancy_choose(occupancy, &life);
        assert_int_equal(ab_occupancy_find(occupancy, 0, 12, 8), 16 * i);
        ab_occupancy_take(occupancy, 16 * i, 16 * i + 12, true);
    }
    ab_occupancy_destroy(occupancy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(first_fit_agrees_with_a_table_of_bytes),
        cmocka_unit_test(nested_lives_are_stacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
