/* FP8 metadata follows the bytes that it describes. */
#include "support/small_graph.h"

#include <abele/binding.h>

static const abele_tensor *add_quarters(abele_graph *graph, const char *name, int metadata)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, name, ABELE_QUARTER, ABELE_DIMS(4));
    assert_ok(abele_graph_map(graph, tensor, 1));
    assert_ok(abele_graph_set_initial(graph, abele_tensor_metadata(tensor), ABELE_SCALAR(metadata)));
    return tensor;
}

static const abele_tensor *add_constant(abele_graph *graph, abele_type type, int value)
{
    const abele_tensor *tensor =
        abele_graph_add_constant(graph, "c", type, ABELE_DIMS(1), ABELE_SCALAR(value));
    assert_ok(abele_graph_map(graph, tensor, 0));
    return tensor;
}

static const abele_tensor *join(const abele_tensor *a, const abele_tensor *b)
{
    return abele_tensor_concat(0, ABELE_TENSORS(a, b));
}

/* Runs the program, checks the metadata of two tensors and releases the graph. */
static void expect_metadata(abele_graph *graph, abele_program *program, const abele_tensor *a,
                            const abele_tensor *b, int of_a, int of_b)
{
    const abele_tensor *bytes =
        join(abele_tensor_flatten(abele_tensor_metadata(a)), abele_tensor_flatten(abele_tensor_metadata(b)));
    assert_ok(abele_graph_add_host_read(graph, "bytes", bytes));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &program, NULL), NULL);
    uint8_t found[2] = {0};
    assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "bytes", found, sizeof found));
    assert_int_equal(found[0], of_a);
    assert_int_equal(found[1], of_b);
    abele_engine_destroy(engine);
    abele_graph_release(graph);
}

static void views_have_the_metadata_of_what_lies_beneath(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *a = add_quarters(graph, "a", 5), *b = add_quarters(graph, "b", 6);
    const abele_tensor *zero = add_constant(graph, ABELE_QUARTER, 0), *all = join(zero, join(a, b));
    assert_null(abele_tensor_metadata(zero));
    assert_null(abele_tensor_metadata(abele_tensor_reinterpret(a, ABELE_UINT8)));
    assert_ptr_not_equal(abele_tensor_metadata(a), abele_tensor_metadata(b));
    assert_ptr_equal(abele_tensor_metadata(all), abele_tensor_metadata(a));
    assert_ptr_equal(abele_tensor_metadata(abele_tensor_reverse(all, 0)), abele_tensor_metadata(b));
    assert_ptr_equal(abele_tensor_metadata(abele_tensor_slice(all, 0, 5, 7)), abele_tensor_metadata(b));
    assert_fails(abele_tensor_share_metadata(a, b), ABELE_ERROR_TYPE, "one unsigned char", "'b'");
    abele_graph_release(graph);
}

static void a_copy_pairs_the_parts_of_concatenations(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *a = add_quarters(graph, "a", 5), *b = add_quarters(graph, "b", 131);
    expect_metadata(graph, abele_program_copy(join(a, b), join(b, a)), a, b, 131, 5);
}

static void a_duplicate_has_its_own_and_a_stack_has_one(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *a = add_quarters(graph, "a", 5);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *copy =
        abele_op_duplicate(graph, "copy", abele_tensor_broadcast(a, 0, 2), ABELE_CLONE_SAME, &steps);
    const abele_tensor *stack =
        abele_graph_clone_stack(graph, "stack", ABELE_QUARTER, a, 3, ABELE_CLONE_SAME);
    assert_ptr_not_equal(abele_tensor_metadata(copy), abele_tensor_metadata(a));
    steps = abele_program_append(steps, abele_program_copy(a, abele_tensor_index(stack, 2)));
    expect_metadata(graph, steps, copy, stack, 5, 5);
}

static void constant_metadata_is_never_written(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *a = add_quarters(graph, "a", 5), *b = add_quarters(graph, "b", 6);
    b = abele_tensor_share_metadata(b, add_constant(graph, ABELE_UINT8, 9));
    assert_fails(abele_program_copy(a, b), ABELE_ERROR_WRITE_CONFLICT, "metadata of", "'b'", "constant");
    a = abele_tensor_share_metadata(a, add_constant(graph, ABELE_UINT8, 9));
    expect_metadata(graph, abele_program_copy(a, b), a, b, 9, 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_have_the_metadata_of_what_lies_beneath),
        cmocka_unit_test(a_copy_pairs_the_parts_of_concatenations),
        cmocka_unit_test(a_duplicate_has_its_own_and_a_stack_has_one),
        cmocka_unit_test(constant_metadata_is_never_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
