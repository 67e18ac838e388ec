/* Mapping by use and partitions, against their promises on seeded input. */
#include "ops/fixture.h"

#include <abele/poputil.h>

enum { ELEMENTS = 60, TILES = 5 };

static void used_elements_go_once_to_a_user(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < seed_count(200); seed++) {
        generator random = {seed};
        abele_span uses[6], *spans = NULL;
        unsigned users[ELEMENTS] = {0}, times[ELEMENTS] = {0};
        for (size_t u = 0; u < 6; u++) {
            const size_t begin = random_below(&random, ELEMENTS);
            uses[u] = (abele_span){begin, begin + 1 + random_below(&random, (ELEMENTS - begin + 1) / 2),
                                   random_below(&random, TILES)};
            for (size_t e = uses[u].begin; e < uses[u].end; e++)
                users[e] |= 1U << uses[u].group;
        }
        const abele_use_method method = (abele_use_method)(seed % 3);
        const abele_use_rule rule = {sizeof rule, 1 + random_below(&random, 4), random_below(&random, 8),
                                     seed % 2, method};
        const bool is_exact = rule.grain == 1 || method == ABELE_USE_KEEPS_TO_USERS;
        const ptrdiff_t count = abele_poputil_map_by_use(6, uses, ELEMENTS, &rule, &spans);
        assert_ok(count > 0);
        for (const abele_span *span = spans; span < spans + count; span++)
            for (size_t e = span->begin; e < span->end; e++) {
                times[e]++;
                assert_true(is_exact ? !users[e] || users[e] >> span->group & 1
                                     : span->begin % rule.grain == 0);
            }
        for (size_t e = 0; e < ELEMENTS; e++)
            assert_in_range(times[e], users[e] || rule.extends, users[e] || rule.extends || !is_exact);
        abele_free(spans);
    }
}

static void partitions_are_contiguous(void **state)
{
    for (size_t seed = 0; seed < seed_count(40); seed++) {
        generator random = {seed};
        size_t shape[3], parts[3], total = 0;
        for (size_t dim = 0; dim < 3; dim++) {
            shape[dim] = random_below(&random, 9);
            parts[dim] = 1 + random_below(&random, 4);
        }
        const abele_tensor *tensor = abele_poputil_add_partitioned(*state, NULL, ABELE_HALF, 3, shape, parts);
        assert_ok(tensor);
        assert_memory_equal(abele_tensor_shape(tensor), shape, sizeof shape);
        assert_false(abele_tensor_has_aliases(tensor));
        for (size_t p = 0; p < parts[0] * parts[1] * parts[2]; p++) {
            const size_t at[] = {p % parts[0], p / parts[0] % parts[1], p / parts[0] / parts[1]};
            const abele_tensor *part = abele_poputil_partition(tensor, 3, parts, at);
            assert_true(abele_tensor_count(part) == 0 || abele_tensor_is_contiguous(part));
            total += abele_tensor_count(part);
        }
        assert_int_equal(total, abele_tensor_count(tensor));
    }
}

static void factors_go_innermost_and_come_back(void **state)
{
    const abele_tensor *tensor = add_counting(*state, "x", ABELE_INT32, ABELE_DIMS(1, 2, 6));
    const abele_tensor *factored = abele_poputil_factor_dims(tensor, 1, ABELE_DIMS(2, 3));
    assert_memory_equal(abele_tensor_shape(factored), ((size_t[]){1, 1, 2, 2, 3}), 5 * sizeof(size_t));
    assert_leaves(*state, abele_program_sequence(0, NULL), factored, 0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11);
    assert_true(abele_tensor_equal(abele_poputil_unfactor_dims(factored, 1, 2), tensor));
    assert_fails(abele_poputil_factor_dims(tensor, 2, ABELE_DIMS(4)), ABELE_ERROR_SHAPE, "'x'", "factor 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(used_elements_go_once_to_a_user),
                                       graph_test(partitions_are_contiguous),
                                       graph_test(factors_go_innermost_and_come_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
