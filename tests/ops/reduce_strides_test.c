/* A reduction has the same bits in whichever order its input's dimensions are stored. */
#include "ops/numbers.h"

static void check_orders(abele_graph *graph, generator *random)
{
    size_t shape[3], order[] = {0, 1, 2}, back[3], dims[3];
    const size_t longest = random_below(random, 3),
                 length = (size_t[]){40, 700, 3000}[random_below(random, 3)];
    abele_reduce how = {(abele_reduction[]){ABELE_REDUCE_ADD, ABELE_REDUCE_SQUARE_ADD,
                                            ABELE_REDUCE_MAX}[random_below(random, 3)],
                        .dims = dims};
    for (size_t dim = 0; dim < 3; dim++) {
        shape[dim] = 1 + random_below(random, dim == longest             ? length
                                              : dim == (longest + 1) % 3 ? (length < 1000 ? 150 : 40)
                                                                         : 2);
        if (dim == longest || random_below(random, 4) == 0)
            dims[how.dim_count++] = dim;
        const size_t other = random_below(random, dim + 1);
        order[dim] = order[other];
        order[other] = dim;
    }
    for (size_t dim = 0; dim < 3; dim++)
        back[order[dim]] = dim;

    const abele_type type = any_floating_type(random), wide = type == ABELE_HALF ? ABELE_FLOAT : type;
    const operand given = any_operand(graph, random, type, -999, 999, 1.0 / 77, 3, shape);
    const abele_tensor *plain = abele_graph_clone(graph, "plain", type, given.tensor, ABELE_CLONE_ROW_MAJOR);
    const abele_tensor *stored = abele_graph_clone(
        graph, "stored", type, abele_tensor_permute(plain, 3, order), ABELE_CLONE_ROW_MAJOR);
    const abele_tensor *inputs[] = {plain, abele_tensor_permute(stored, 3, back), given.tensor}, *results[3];
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t i = 0; i < 3; i++) {
        load_operand(graph, (operand){inputs[i], given.values});
        results[i] = abele_tensor_flatten(abele_op_reduce(graph, NULL, wide, inputs[i], how, &steps));
    }
    const size_t bytes = abele_tensor_count(results[0]) * abele_type_size(wide);
    char *found = values_after(graph, steps, abele_tensor_concat(0, 3, results));
    assert_memory_equal(found, found + bytes, bytes);
    assert_memory_equal(found, found + 2 * bytes, bytes);
    free(found);
    free_operands(given);
}

static void orders_of_storage_change_no_bits(void **state)
{
    for_seeds(100, check_orders);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(orders_of_storage_change_no_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
