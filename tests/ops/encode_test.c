/* Iota and the operators on labels, against plain loops. */
#include "ops/scrambled.h"

static void try_iota(abele_graph *graph, generator *random)
{
    static const abele_type types[] = {ABELE_INT32, ABELE_INT64, ABELE_FLOAT, ABELE_DOUBLE};
    const size_t shape[] = {random_below(random, 100), 1 + random_below(random, 700)},
                 count = product(2, shape);
    const int64_t start = (int64_t)random_below(random, 200) - 100;
    double *numbers = random_numbers(random, count, 0, 9);
    const abele_tensor *tensor =
        add_scrambled(graph, random, types[random_below(random, 4)], 2, shape, numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = (double)(start + (int64_t)i);
    check_numbers(graph, abele_op_iota(tensor, start), tensor, numbers);
    free(numbers);
}

static void iota_counts_in_the_order_of_the_view(void **state)
{
    for_each_seed(15, try_iota);
}

static void try_labels(abele_graph *graph, generator *random)
{
    const size_t rows = random_below(random, random_below(random, 5) ? 9 : 3000),
                 columns = 1 + random_below(random, 6), count = rows * columns;
    const abele_type type = (abele_type)(ABELE_HALF + random_below(random, 3));
    const bool is_signed = random_below(random, 2);
    double *values = random_numbers(random, count, -50, 100),
           *labels = random_numbers(random, rows, -1, columns + 2);
    double *hot = calloc(count + 1, sizeof(double)), *decremented = calloc(count + 1, sizeof(double)),
           *selected = calloc(rows + 1, sizeof(double));
    for (size_t row = 0; row < rows; row++) {
        const bool is_bad = labels[row] >= (double)columns;
        selected[row] = is_bad ? NAN : labels[row] < 0 ? 0 : values[row * columns + (size_t)labels[row]];
        for (size_t column = 0, i = row * columns; column < columns; column++, i++) {
            hot[i] = labels[row] == (double)column ? 7 : -2;
            decremented[i] = is_bad ? NAN : values[i] - (labels[row] == (double)column);
        }
        if (labels[row] < 0 && !is_signed)
            labels[row] = ABELE_NO_LABEL;
    }

    const abele_tensor *matrix = add_scrambled(graph, random, type, ABELE_DIMS(rows, columns), values);
    const abele_tensor *by =
        add_scrambled(graph, random, is_signed ? ABELE_INT32 : ABELE_UINT32, 1, &rows, labels);
    const abele_tensor *levels = add_scrambled(graph, random, type, ABELE_DIMS(2), (double[]){7, -2});
    check_numbers(graph,
                  abele_op_one_hot(matrix, by, abele_tensor_index(levels, 0), abele_tensor_index(levels, 1)),
                  matrix, hot);
    check_numbers(graph, abele_op_decrement_labelled(matrix, by), matrix, decremented);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *result = abele_op_select_labelled(graph, "selected", matrix, by, &steps);
    check_numbers(graph, steps, result, selected);
    free(values);
    free(labels);
    free(hot);
    free(decremented);
    free(selected);
}

static void labels_match_plain_loops(void **state)
{
    for_each_seed(40, try_labels);
}

static void mistakes_name_both_operands(void **state)
{
    const abele_tensor *matrix = add_counting(*state, "matrix", ABELE_FLOAT, ABELE_DIMS(2, 3));
    const abele_tensor *labels = add_counting(*state, "labels", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *one = abele_tensor_index(labels, 1);
    assert_fails(abele_op_decrement_labelled(matrix, labels), ABELE_ERROR_SHAPE, "'matrix' of float {2, 3}",
                 "'labels' of int {3}");
    assert_fails(abele_op_one_hot(abele_tensor_transpose(matrix), labels, one, one), ABELE_ERROR_TYPE,
                 "'matrix'", "one float", "'labels'");
    const abele_operand operands[] = {{matrix, ABELE_OPERAND_UPDATE}, {labels, ABELE_OPERAND_READ}};
    assert_fails(abele_program_kernel("abele.labelled", 2, operands, NULL, 0), ABELE_ERROR_ARGUMENT,
                 "each row");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(iota_counts_in_the_order_of_the_view),
                                       cmocka_unit_test(labels_match_plain_loops),
                                       graph_test(mistakes_name_both_operands)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
