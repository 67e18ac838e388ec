/* Linear mappings, groupings, broadcasts and duplicates. */
#include "ops/fixture.h"

#include <abele/binding.h>

#define assert_groupings(graph, tensor, ...)                                                                 \
    check_groupings(graph, tensor, ABELE_LIST(const abele_grouping, __VA_ARGS__))

static void check_groupings(const abele_graph *graph, const abele_tensor *tensor, size_t count,
                            const abele_grouping *expected)
{
    abele_grouping *groupings;
    assert_int_equal(abele_graph_groupings(graph, tensor, &groupings), count);
    assert_memory_equal(groupings, expected, count * sizeof *groupings);
    abele_free(groupings);
}

static void linear_mappings_are_even_and_wrap(void **state)
{
    const abele_tensor *tensor = abele_graph_add_variable(*state, "tensor", ABELE_HALF, ABELE_DIMS(2, 101));
    assert_ok(abele_graph_map_linearly(*state, tensor, NULL));
    assert_mapping(*state, tensor, {0, 68, 0}, {68, 136, 1}, {136, 202, 2});
    assert_ok(abele_graph_map_linearly(
        *state, tensor, &(abele_linear_layout){.grain = 101, .first_tile = 7, .descending = true}));
    assert_mapping(*state, tensor, {0, 101, 0}, {101, 202, 3});
    assert_ok(abele_graph_map_linearly(*state, abele_tensor_slice(tensor, 0, 0, 0), NULL));
}

static void groupings_follow_memory_and_tiles(void **state)
{
    /* Six channels of five pixels, stored two channels at a time. */
    const abele_tensor *stored = add_counting(*state, "stored", ABELE_INT32, ABELE_DIMS(3, 5, 2));
    const abele_tensor *image =
        abele_tensor_flatten_dims(abele_tensor_permute(stored, ABELE_DIMS(1, 0, 2)), 1, 3);
    assert_groupings(*state, image, {1, 2}, {0, 5}, {1, 3});
    assert_ok(abele_graph_map(*state, abele_tensor_slice(stored, 0, 1, 3), 1));
    assert_groupings(*state, image, {1, 2}, {0, 5});

    abele_grouping *none;
    assert_int_equal(
        abele_graph_groupings(*state, abele_tensor_subsample(abele_tensor_flatten(stored), 0, 2), &none), 0);
    abele_free(none);
}

static void broadcasts_line_up_the_last_dimensions(void **state)
{
    const abele_tensor *row = add_counting(*state, "row", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *column = add_counting(*state, "column", ABELE_INT32, ABELE_DIMS(2, 1));
    const abele_tensor *both[] = {row, column}, *clashing[] = {row, abele_tensor_transpose(column)};
    assert_ok(abele_tensor_broadcast_together(2, both));
    assert_leaves(*state, abele_program_sequence(0, NULL), abele_tensor_concat(1, 2, both), 0, 1, 2, 0, 0, 0,
                  0, 1, 2, 1, 1, 1);
    assert_int_equal(abele_tensor_count(abele_tensor_broadcast_to(column, ABELE_DIMS(2, 0))), 0);
    assert_fails(abele_tensor_broadcast_together(2, clashing), ABELE_ERROR_SHAPE, "'row'", "'column'",
                 "3 and 2");
    assert_ptr_equal(clashing[0], row);
    assert_fails(abele_tensor_broadcast_to(column, ABELE_DIMS(2)), ABELE_ERROR_SHAPE, "'column'", "{2}");
}

static void duplicates_hold_the_values_of_their_moment(void **state)
{
    const abele_tensor *numbers = add_counting(*state, "numbers", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *aliased =
        abele_tensor_concat(0, ABELE_TENSORS(abele_tensor_reverse(numbers, 0), numbers));
    for (abele_clone_order order = ABELE_CLONE_DEFAULT; order <= ABELE_CLONE_BY_TILE; order++) {
        abele_program *steps = abele_op_fill(abele_tensor_index(numbers, 0), ABELE_SCALAR(5));
        const abele_tensor *copy = abele_op_duplicate(*state, "copy", aliased, order, &steps);
        assert_int_equal(abele_tensor_has_aliases(copy),
                         order == ABELE_CLONE_SAME || order == ABELE_CLONE_BY_TILE);
        assert_leaves(*state, abele_program_append(steps, abele_op_fill(numbers, ABELE_SCALAR(9))), copy, 2,
                      1, 5, 5, 1, 2);
    }
}

static void stacked_clones_are_mapped_alike(void **state)
{
    const abele_tensor *pair = add_counting(*state, "pair", ABELE_INT32, ABELE_DIMS(2));
    assert_ok(abele_graph_map(*state, abele_tensor_index(pair, 1), 3));
    const abele_tensor *stack =
        abele_graph_clone_stack(*state, "stack", ABELE_FLOAT, pair, 2, ABELE_CLONE_DEFAULT);
    assert_mapping(*state, stack, {0, 1, 0}, {2, 3, 0}, {1, 2, 3}, {3, 4, 3});
    assert_false(abele_tensor_has_aliases(stack));
    assert_int_equal(
        abele_tensor_rank(abele_graph_clone_stack(*state, NULL, ABELE_FLOAT, pair, 0, ABELE_CLONE_DEFAULT)),
        2);
    assert_fails(abele_graph_clone_stack(*state, NULL, ABELE_FLOAT, pair, SIZE_MAX, ABELE_CLONE_DEFAULT),
                 ABELE_ERROR_OVERFLOW, "'pair'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        graph_test(linear_mappings_are_even_and_wrap),
        graph_test(groupings_follow_memory_and_tiles),
        graph_test(broadcasts_line_up_the_last_dimensions),
        graph_test(duplicates_hold_the_values_of_their_moment),
        graph_test(stacked_clones_are_mapped_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
