/* Values are small multiples of a quarter, so that sums are exact in any order. */
#include "ops/numbers.h"

#include <abele/binding.h>
#include <dirent.h>

static void check_product(abele_graph *graph, generator *random, size_t groups, size_t rows, size_t depth,
                          size_t columns)
{
    const abele_type type = any_floating_type(random), result = any_floating_type(random);
    const operand a = any_operand(graph, random, type, -4, 4, 0.25, ABELE_DIMS(groups, rows, depth));
    const operand b = any_operand(graph, random, type, -4, 4, 0.25, ABELE_DIMS(groups, depth, columns));
    const operand c = any_operand(graph, random, result, -4, 4, 0.25, ABELE_DIMS(groups, rows, columns));
    const operand scale = any_operand(graph, random, any_floating_type(random), -3, 3, 0.5, ABELE_DIMS(1));

    enum { NEW, INTO, ADD, ADD_BY_NUMBER, ADD_BY_TENSOR, FORMS };
    const size_t form = random_below(random, FORMS);
    const abele_expr *scales[FORMS] = {
        [ADD_BY_NUMBER] = ABELE_NUMBER(scale.values[0]), [ADD_BY_TENSOR] = ABELE_TENSOR(scale.tensor)};
    abele_program *steps = form == NEW    ? abele_program_sequence(0, NULL)
                           : form == INTO ? abele_op_matmul_into(c.tensor, a.tensor, b.tensor)
                                          : abele_op_matmul_add(c.tensor, scales[form], a.tensor, b.tensor);
    const abele_tensor *product =
        form == NEW ? abele_op_matmul(graph, NULL, result, a.tensor, b.tensor, &steps) : c.tensor;

    double *expected = calloc(groups * rows * columns + 1, sizeof *expected);
    for (size_t row = 0; row < groups * rows; row++)
        for (size_t i = 0; i < depth; i++)
            for (size_t column = 0; column < columns; column++)
                expected[row * columns + column] +=
                    a.values[row * depth + i] * b.values[(row / rows * depth + i) * columns + column];
    for (size_t i = 0; form >= ADD && i < groups * rows * columns; i++)
        expected[i] = c.values[i] + expected[i] * (form == ADD ? 1 : scale.values[0]);
    check_numbers(graph, steps, product, expected, 0);
    abele_program_release(steps);
    free_operands(a, b, c, scale);
}

static void check_small(abele_graph *graph, generator *random)
{
    size_t extents[3];
    for (size_t i = 0; i < 3; i++)
        extents[i] = random_below(random, 3) == 0 ? random_below(random, 3) : random_below(random, 40);
    check_product(graph, random, 1 + random_below(random, 3), extents[0], extents[1], extents[2]);
}

static void small_products_match_loops(void **state)
{
    for_seeds(200, check_small);
}

static void check_large(abele_graph *graph, generator *random)
{
    static const size_t shapes[][4] = {
        {1, 210, 100, 230}, {1, 1100, 9, 70}, {2, 1, 300, 1030}, {1, 2000, 150, 1}, {3000, 4, 9, 5},
        {1, 3, 30000, 4},   {1, 530, 1, 540}, {4, 70, 50, 60},   {1, 1, 300, 1030}, {2, 300, 20, 600}};
    const size_t *shape = shapes[random->state % (sizeof shapes / sizeof *shapes)];
    check_product(graph, random, shape[0], shape[1], shape[2], shape[3]);
}

static void products_of_many_boxes_match_loops(void **state)
{
    for_seeds(30, check_large);
}

/* numbers_after makes the comparison; here the sums round, so that their order shows. */
static void inexact_sums_do_not_depend_on_threads(void **state)
{
    generator random = {0};
    const operand a = any_operand(*state, &random, ABELE_FLOAT, 1, 1000, 0.001, ABELE_DIMS(300, 400));
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *gram =
        abele_op_matmul(*state, NULL, ABELE_FLOAT, a.tensor, abele_tensor_transpose(a.tensor), &steps);
    double *found = numbers_after(*state, steps, gram), sum = 0;
    for (size_t i = 0; i < 400; i++)
        sum += a.values[i] * a.values[400 + i];
    assert_true(fabs(found[1] - sum) < 1e-5 * sum);
    free(found);
    free_operands(a);
    abele_program_release(steps);
}

static void the_result_may_be_an_input(void **state)
{
    const abele_tensor *square = add_counting(*state, "square", ABELE_FLOAT, ABELE_DIMS(2, 2));
    float *found = values_after(
        *state, abele_op_matmul_add(square, NULL, square, abele_tensor_transpose(square)), square);
    assert_memory_equal(found, ((float[]){1, 4, 5, 16}), 4 * sizeof *found);
    free(found);
}

static void quarters_follow_their_metadata_and_integers_are_exact(void **state)
{
    const abele_tensor *counts = add_counting(*state, "counts", ABELE_FLOAT, ABELE_DIMS(2, 2)),
                       *quarters = abele_graph_add_like(*state, "quarters", ABELE_QUARTER, 1, &counts),
                       *bytes = add_counting(*state, "bytes", ABELE_INT8, ABELE_DIMS(2, 2)),
                       *product = add_counting(*state, "product", ABELE_INT32, ABELE_DIMS(2, 2));
    assert_ok(
        abele_graph_set_initial(*state, abele_tensor_metadata(quarters), ABELE_SCALAR(2))); /* a scale of 4 */
    assert_leaves(*state,
                  abele_program_sequence(ABELE_PROGRAMS(abele_op_convert(counts, quarters),
                                                        abele_op_matmul_into(counts, quarters, quarters),
                                                        abele_op_convert(counts, product))),
                  product, 2, 3, 6, 11);
    assert_leaves(*state, abele_op_matmul_add(product, ABELE_NUMBER(-100), bytes, bytes), product, -200, -299,
                  -598, -1097);
}

static void old_values_of_the_result_are_not_read(void **state)
{
    for (size_t columns = 1; columns <= 200; columns *= 14) {
        const abele_tensor *a = add_counting(*state, "a", ABELE_FLOAT, ABELE_DIMS(100, 100));
        const abele_tensor *b = add_counting(*state, "b", ABELE_FLOAT, ABELE_DIMS(100, columns));
        const abele_tensor *c = add_counting(*state, "c", ABELE_FLOAT, ABELE_DIMS(100, columns));
        assert_ok(abele_graph_set_initial(*state, c, ABELE_SCALAR(NAN)));
        float *found = values_after(*state, abele_op_matmul_into(c, a, b), c);
        for (size_t i = 0; i < 100 * columns; i++)
            assert_true(found[i] > 0);
        free(found);
    }
}

static size_t thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    size_t count = 0;
    while (readdir(tasks))
        count++;
    closedir(tasks);
    return count;
}

/* main asks the BLAS for several threads, through the environment. */
static void the_blas_keeps_no_threads(void **state)
{
    const size_t before = thread_count();
    const abele_tensor *a = add_counting(*state, "a", ABELE_FLOAT, ABELE_DIMS(300, 300));
    const abele_settings alone = {sizeof alone, 1, &(abele_option){"abele.threads", "1"}, NULL, NULL};
    abele_engine *engine = abele_engine_create(
        abele_compile(*state, ABELE_PROGRAMS(abele_op_matmul_into(a, a, a)), NULL), &alone);
    assert_ok(abele_engine_run(engine, 0));
    assert_int_equal(thread_count(), before);
    abele_engine_destroy(engine);
}

static void mismatches_name_both_operands(void **state)
{
    const abele_tensor *a = add_counting(*state, "left", ABELE_FLOAT, ABELE_DIMS(2, 3));
    const abele_tensor *halves = add_counting(*state, "halves", ABELE_HALF, ABELE_DIMS(3, 2));
    const abele_tensor *ints = add_counting(*state, "ints", ABELE_INT32, ABELE_DIMS(2, 2));
    const abele_tensor *b = add_counting(*state, "right", ABELE_FLOAT, ABELE_DIMS(3, 2));
    abele_program *steps = abele_program_sequence(0, NULL);
    assert_fails(abele_op_matmul(*state, NULL, ABELE_FLOAT, a, abele_tensor_transpose(b), &steps),
                 ABELE_ERROR_SHAPE, "matmul", "'left'", "'right'", "3 columns", "2 rows");
    assert_fails(abele_op_matmul(*state, NULL, ABELE_FLOAT, a, halves, &steps), ABELE_ERROR_TYPE, "'left'",
                 "'halves'");
    assert_fails(abele_op_matmul(*state, NULL, ABELE_FLOAT, a, abele_tensor_flatten(b), &steps),
                 ABELE_ERROR_SHAPE, "ranks");
    assert_fails(abele_op_matmul_into(a, ints, ints), ABELE_ERROR_TYPE, "are int and float");
    assert_fails(abele_op_matmul_into(a, a, b), ABELE_ERROR_SHAPE, "gives {2, 2}", "{2, 3}");
    assert_fails(abele_op_matmul_add(a, ABELE_TENSOR(ints), a, b), ABELE_ERROR_SHAPE, "scale", "'ints'");
    assert_true(abele_program_is_empty(steps));
    abele_program_release(steps);
}

static void the_step_has_the_name_of_its_result(void **state)
{
    const abele_tensor *a = add_counting(*state, "a", ABELE_FLOAT, ABELE_DIMS(2, 2));
    abele_program *steps = abele_program_sequence(0, NULL);
    assert_ok(abele_op_matmul(*state, "layer", ABELE_FLOAT, a, a, &steps));
    size_t size, mentions = 0;
    char *drawing = abele_graph_describe(*state, ABELE_GRAPH_COMPUTE_DOT, 1, &steps, &size);
    assert_ok(drawing);
    for (const char *at = strstr(drawing, "layer"); at; at = strstr(at + 1, "layer"))
        mentions++;
    assert_int_equal(mentions, 2); /* the variable and the step */
    abele_free(drawing);
    abele_program_release(steps);
}

static void the_kernel_refuses_operands_that_do_not_fit(void **state)
{
    const abele_tensor *square = add_counting(*state, "square", ABELE_FLOAT, ABELE_DIMS(1, 3, 3));
    const abele_tensor *wide = add_counting(*state, "wide", ABELE_FLOAT, ABELE_DIMS(1, 3, 4));
    const double parameters[2] = {1};
    for (size_t odd = 0; odd <= 3; odd++) {
        abele_operand operands[] = {
            {square, ABELE_OPERAND_WRITE}, {square, ABELE_OPERAND_READ}, {square, ABELE_OPERAND_READ}, {0}};
        operands[odd].tensor = wide;
        abele_program *step =
            abele_program_kernel("abele.matmul", 3, operands, parameters, sizeof parameters);
        if (odd < 3)
            assert_fails(step, ABELE_ERROR_ARGUMENT, "abele.matmul");
        else
            assert_ok(step);
        abele_program_release(step);
    }
}

int main(void)
{
    setenv("BLIS_NUM_THREADS", "8", 1);
    unsetenv("ABELE_THREADS"); /* it would override the tests' own choices */
    const struct CMUnitTest tests[] = {graph_test(the_blas_keeps_no_threads),
                                       cmocka_unit_test(small_products_match_loops),
                                       cmocka_unit_test(products_of_many_boxes_match_loops),
                                       graph_test(inexact_sums_do_not_depend_on_threads),
                                       graph_test(the_result_may_be_an_input),
                                       graph_test(quarters_follow_their_metadata_and_integers_are_exact),
                                       graph_test(old_values_of_the_result_are_not_read),
                                       graph_test(mismatches_name_both_operands),
                                       graph_test(the_step_has_the_name_of_its_result),
                                       graph_test(the_kernel_refuses_operands_that_do_not_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
