/* Fill writes the elements of its view and no others. */
#include "ops/fixture.h"

#include <abele/binding.h>

static const abele_tensor *random_view(generator *random, const abele_tensor *tensor)
{
    for (size_t steps = random_below(random, 5); steps > 0; steps--) {
        const size_t dim = random_below(random, 3), extent = abele_tensor_shape(tensor)[dim];
        switch (random_below(random, 6)) {
        case 0:
            tensor = abele_tensor_slice(tensor, dim, random_below(random, extent / 2 + 1), extent);
            break;
        case 1:
            tensor = abele_tensor_subsample(tensor, dim, 2);
            break;
        case 2:
            tensor = abele_tensor_reverse(tensor, dim);
            break;
        case 3:
            tensor = abele_tensor_move_dims(tensor, 1, &dim, &(size_t){0});
            break;
        case 4:
            tensor = abele_tensor_broadcast(tensor, dim, 2);
            break;
        default:
            tensor =
                abele_tensor_concat(dim, ABELE_TENSORS(abele_tensor_slice(tensor, dim, extent / 2, extent),
                                                       abele_tensor_slice(tensor, dim, 0, extent / 3)));
        }
    }
    return tensor;
}

static abele_program *fill_by_vertices(abele_graph *graph, const abele_tensor *view, abele_values value)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "fill");
    assert_ok(
        abele_op_fill_in_set(graph, set, view, 1, &(abele_span){0, abele_tensor_count(view), 2}, value));
    return abele_program_execute(set);
}

static void check_fill(abele_graph *graph, const abele_tensor *whole, const abele_tensor *view,
                       bool by_vertices)
{
    const abele_type type = abele_tensor_type(whole);
    const size_t size = abele_type_size(type);
    const int32_t value = -77;
    char *expected = values_after(graph, abele_program_sequence(0, NULL), whole);
    abele_run *runs;
    const ptrdiff_t run_count = abele_tensor_runs(view, &runs);
    for (ptrdiff_t r = 0; r < run_count; r++)
        for (size_t i = 0; i < runs[r].end - runs[r].begin; i++)
            abele_type_convert(type, expected + (runs[r].offset + i) * size, ABELE_INT32, &value, 1);

    const abele_values fill = {ABELE_INT32, 1, &value};
    char *got = values_after(
        graph, by_vertices ? fill_by_vertices(graph, view, fill) : abele_op_fill(view, fill), whole);
    assert_true(memcmp(got, expected, abele_tensor_count(whole) * size) == 0);
    abele_free(runs);
    free(expected);
    free(got);
}

static void any_view_of_any_type_is_filled(void **state)
{
    const abele_type types[] = {ABELE_BOOL, ABELE_INT8, ABELE_HALF, ABELE_FLOAT, ABELE_INT64};
    for (size_t seed = 0; seed < seed_count(200); seed++) {
        generator random = {seed};
        void *graph;
        create_graph(&graph);
        size_t shape[3];
        for (size_t dim = 0; dim < 3; dim++)
            shape[dim] = 1 + random_below(&random, 6);
        const abele_tensor *whole = add_counting(graph, "whole", types[seed % 5], 3, shape);
        check_fill(graph, whole, random_view(&random, whole), seed % 2);
        release_graph(&graph);
    }
}

static void chunks_may_end_within_a_row(void **state)
{
    const abele_tensor *whole = add_counting(*state, "whole", ABELE_INT64, ABELE_DIMS(101, 503));
    check_fill(*state, whole, abele_tensor_slice(whole, 1, 1, 500), false);
    check_fill(*state, whole, abele_tensor_transpose(whole), false);
    check_fill(*state, whole, abele_tensor_slice(whole, 0, 0, 0), false);
    check_fill(*state, whole, abele_tensor_index(abele_tensor_index(whole, 3), 4), false);
}

static void mistakes_name_the_tensor_and_leave_the_set_whole(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *numbers = add_counting(graph, "numbers", ABELE_INT32, ABELE_DIMS(2));
    const abele_tensor *ones =
        abele_graph_add_constant(graph, "ones", ABELE_INT32, ABELE_DIMS(2), ABELE_SCALAR(1));
    assert_ok(abele_graph_map(graph, ones, 0));
    assert_fails(abele_op_fill(ones, ABELE_SCALAR(0)), ABELE_ERROR_WRITE_CONFLICT, "ones", "constant");
    assert_fails(abele_op_fill(numbers, (abele_values){ABELE_INT32, 2, (int32_t[]){1, 2}}), ABELE_ERROR_SHAPE,
                 "numbers", "not 2");

    abele_compute_set *set = abele_graph_add_compute_set(graph, "fill");
    assert_fails(abele_op_fill_in_set(graph, set, numbers, ABELE_LIST(abele_span, {0, 1, 0}, {1, 2, 9}),
                                      ABELE_SCALAR(5)),
                 ABELE_ERROR_MAPPING, "9");
    assert_leaves(graph, abele_program_execute(set), numbers, 0, 1);
}

static void fp8_without_metadata_can_only_be_zeroed(void **state)
{
    const abele_tensor *bytes = add_counting(*state, "bytes", ABELE_UINT8, ABELE_DIMS(2));
    const abele_tensor *fp8 = abele_tensor_reinterpret(bytes, ABELE_QUARTER);
    uint8_t *values = values_after(*state, abele_op_fill(fp8, ABELE_SCALAR(0)), bytes);
    assert_int_equal(values[1], 0);
    free(values);
    assert_fails(abele_op_fill(fp8, ABELE_SCALAR(1)), ABELE_ERROR_TYPE, "no FP8 metadata");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_view_of_any_type_is_filled),
        graph_test(chunks_may_end_within_a_row),
        graph_test(mistakes_name_the_tensor_and_leave_the_set_whole),
        graph_test(fp8_without_metadata_can_only_be_zeroed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
