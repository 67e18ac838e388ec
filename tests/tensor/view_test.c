/* What lowering costs in blocks, and what a bad view is told. */
#include "support/small_graph.h"

#include "tensor/tensor.h"

static size_t block_count(const abele_tensor *tensor)
{
    assert_ok(tensor);
    ab_arena arena = {0};
    const size_t count = ab_tensor_lower(tensor, &arena).block_count;
    ab_arena_free(&arena);
    return count;
}

static const abele_tensor *box(const abele_tensor *grid, size_t top, size_t left, size_t height, size_t width)
{
    return abele_tensor_crop(grid, 2, (size_t[]){top, left}, (size_t[]){top + height, left + width});
}

static void a_stitched_block_is_nine_blocks_at_any_size(void **state)
{
    abele_graph *graph = small_graph(1);
    for (size_t side = 3; side < 10000000; side *= 101) {
        const abele_tensor *grid =
            abele_graph_add_variable(graph, "grid", ABELE_FLOAT, ABELE_DIMS(2 * side, 2 * side));
        const abele_tensor *row = box(grid, 0, 1, 1, side), *column = box(grid, 1, 0, side, 1),
                           *corner = box(grid, 0, 0, 1, 1);
        const abele_tensor *edge = abele_tensor_concat(0, ABELE_TENSORS(corner, column, corner));
        const abele_tensor *middle =
            abele_tensor_concat(0, ABELE_TENSORS(row, box(grid, side, side, side, side), row));
        const abele_tensor *stitched = abele_tensor_concat(1, ABELE_TENSORS(edge, middle, edge));
        assert_in_range(block_count(stitched), 1, 9);
        assert_in_range(block_count(abele_tensor_flatten(abele_tensor_transpose(stitched))), 1, 9);
    }
    abele_graph_release(graph);
}

static void a_range_of_a_flattened_block_is_three_blocks(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *grid =
        abele_graph_add_variable(graph, "grid", ABELE_FLOAT, ABELE_DIMS(1000000, 1000000));
    const abele_tensor *flat = abele_tensor_flatten(box(grid, 5, 5, 900000, 1000));
    assert_int_equal(block_count(abele_tensor_slice(flat, 0, 999, 800000007)), 3);
    assert_int_equal(block_count(abele_tensor_subsample(flat, 0, 250)), 1);
    abele_graph_release(graph);
}

static void pieces_joined_in_order_are_one_block_again(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *grid = abele_graph_add_variable(graph, "grid", ABELE_FLOAT, ABELE_DIMS(500, 500));
    for (size_t dim = 0; dim < 2; dim++) {
        const abele_tensor *whole = abele_tensor_slice(grid, dim, 0, 0);
        for (size_t i = 0; i < 500; i += 5)
            whole = abele_tensor_concat(dim, ABELE_TENSORS(whole, abele_tensor_slice(grid, dim, i, i + 5)));
        assert_int_equal(block_count(whole), 1);
        assert_true(abele_tensor_equal(whole, grid));
    }
    abele_graph_release(graph);
}

static size_t depth_of(const abele_tensor *tensor)
{
    size_t deepest = 0;
    for (size_t p = 0; tensor->join && p < tensor->join->count; p++) {
        const size_t depth = 1 + depth_of(tensor->join->parts[p].tensor);
        deepest = AB_MAX(deepest, depth);
    }
    return deepest;
}

static void growing_a_tensor_at_either_end_keeps_it_shallow(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *one = abele_graph_add_variable(graph, "one", ABELE_FLOAT, ABELE_DIMS(1)),
                       *appended = one, *prepended = one;
    for (int i = 0; i < 100000; i++) {
        appended = abele_tensor_concat(0, ABELE_TENSORS(appended, one));
        prepended = abele_tensor_concat(0, ABELE_TENSORS(one, prepended));
    }
    assert_in_range(depth_of(appended), 1, 40);
    assert_in_range(depth_of(prepended), 1, 40);
    abele_graph_release(graph);
}

static void a_long_chain_of_views_takes_no_stack(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *view = abele_graph_add_variable(graph, "v", ABELE_FLOAT, ABELE_DIMS(2, 3)),
                       *start = view;
    for (int i = 0; i < 200000; i++) /* this shuffle has order 4 */
        view = abele_tensor_reshape(abele_tensor_transpose(view), ABELE_DIMS(2, 3));
    assert_true(abele_tensor_equal(view, start));
    abele_graph_release(graph);
}

static void a_view_that_keeps_doubling_is_refused(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *doubled = abele_graph_add_variable(graph, "seed", ABELE_FLOAT, ABELE_DIMS(2, 3));
    for (size_t turn = 0; turn < 24; turn++)
        doubled = abele_tensor_concat(turn % 2, ABELE_TENSORS(doubled, abele_tensor_reverse(doubled, 0)));
    assert_ok(abele_tensor_broadcast(doubled, 0, 2));
    assert_fails(abele_tensor_concat(0, ABELE_TENSORS(doubled, doubled)), ABELE_ERROR_OVERFLOW, "'seed'",
                 "33554432 pieces", "2^24", "broadcast");

    /* Each turn uses the view twice too, but adds only one piece. */
    const size_t count = (size_t)1 << 30;
    const abele_tensor *rotated = abele_graph_add_variable(graph, "ring", ABELE_FLOAT, ABELE_DIMS(count));
    for (size_t turn = 0; turn < 100; turn++)
        rotated = abele_tensor_concat(
            0, ABELE_TENSORS(abele_tensor_slice(rotated, 0, 1, count), abele_tensor_slice(rotated, 0, 0, 1)));
    assert_int_equal(block_count(rotated), 2);
    abele_graph_release(graph);
}

static void bad_views_name_the_tensor_and_the_numbers(void **state)
{
    abele_graph *graph = small_graph(1), *other = small_graph(1);
    const abele_tensor *t = abele_graph_add_variable(graph, "weights", ABELE_FLOAT, ABELE_DIMS(4, 6));
    const abele_tensor *foreign = abele_graph_add_variable(other, "foreign", ABELE_FLOAT, ABELE_DIMS(4, 6));
    assert_fails(abele_tensor_slice(t, 1, 2, 7), ABELE_ERROR_INDEX, "[2, 7)", "{4, 6} 'weights'");
    assert_fails(abele_tensor_slice(t, 0, 3, 2), ABELE_ERROR_INDEX, "[3, 2)");
    assert_fails(abele_tensor_slice(t, 2, 0, 1), ABELE_ERROR_INDEX, "dimension 2");
    assert_fails(abele_tensor_index(t, 4), ABELE_ERROR_INDEX, "entry 4");
    assert_fails(abele_tensor_subsample(t, 0, 0), ABELE_ERROR_INDEX, "at least 1");
    assert_fails(abele_tensor_permute(t, ABELE_DIMS(1, 1)), ABELE_ERROR_INDEX, "twice");
    assert_fails(abele_tensor_permute(t, ABELE_DIMS(1)), ABELE_ERROR_INDEX, "every dimension");
    assert_fails(abele_tensor_reshape(t, ABELE_DIMS(5, 5)), ABELE_ERROR_SHAPE, "24", "25");
    assert_fails(abele_tensor_reshape_dims(t, 1, 2, ABELE_DIMS(2, 2)), ABELE_ERROR_SHAPE, "6", "{2, 2}");
    assert_fails(abele_tensor_squeeze(t, ABELE_DIMS(0)), ABELE_ERROR_SHAPE, "extent 4");
    assert_fails(abele_tensor_expand(t, ABELE_DIMS(3)), ABELE_ERROR_INDEX, "dimension 3");
    assert_fails(abele_tensor_transpose(abele_tensor_flatten(t)), ABELE_ERROR_SHAPE, "rank 2");
    assert_fails(abele_tensor_reinterpret(t, ABELE_HALF), ABELE_ERROR_TYPE, "4 bytes", "half");
    assert_fails(abele_tensor_broadcast(t, 0, SIZE_MAX / 2), ABELE_ERROR_OVERFLOW, "2^46");
    assert_fails(abele_graph_add_variable(graph, "huge", ABELE_FLOAT, ABELE_DIMS(1UL << 32, 1UL << 32)),
                 ABELE_ERROR_OVERFLOW, "'huge'");
    assert_fails(abele_tensor_concat(0, ABELE_TENSORS(t, abele_tensor_transpose(t))), ABELE_ERROR_SHAPE,
                 "part 1", "{6, 4}");
    assert_fails(abele_tensor_concat(0, ABELE_TENSORS(t, abele_tensor_reinterpret(t, ABELE_INT32))),
                 ABELE_ERROR_TYPE, "int");
    assert_fails(abele_tensor_concat(0, ABELE_TENSORS(t, foreign)), ABELE_ERROR_ARGUMENT, "different graphs");

    /* The first cause comes out of a nest of calls. */
    assert_fails(abele_tensor_flatten(abele_tensor_concat(0, ABELE_TENSORS(t, abele_tensor_index(t, 9)))),
                 ABELE_ERROR_INDEX, "entry 9");
    assert_ok(abele_tensor_index(t, 3));
    abele_graph_release(graph);
    abele_graph_release(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stitched_block_is_nine_blocks_at_any_size),
        cmocka_unit_test(a_range_of_a_flattened_block_is_three_blocks),
        cmocka_unit_test(pieces_joined_in_order_are_one_block_again),
        cmocka_unit_test(growing_a_tensor_at_either_end_keeps_it_shallow),
        cmocka_unit_test(a_long_chain_of_views_takes_no_stack),
        cmocka_unit_test(a_view_that_keeps_doubling_is_refused),
        cmocka_unit_test(bad_views_name_the_tensor_and_the_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
