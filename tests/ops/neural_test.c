#include "ops/numbers.h"

typedef struct table {
    size_t rows, length;
} table;

/* Mostly small; sometimes many short rows, or rows longer than a batch. */
static table any_table(generator *random)
{
    const size_t kind = random_below(random, 8), rows = random_below(random, kind == 0 ? 900 : 5);
    return (table){rows, 1 + random_below(random, kind == 1 ? 5000 : 20)};
}

/* ---- Activations ---- */

static void activate_row(abele_activation activation, size_t length, const double *in, double *out)
{
    long double sum = 0;
    for (size_t i = 0; activation >= ABELE_SOFTMAX && i < length; i++)
        sum += exp(in[i]);
    for (size_t i = 0; i < length; i++) {
        const double x = in[i], share = exp(x) / (double)sum;
        out[i] =
            (double[]){[ABELE_SIGMOID] = 1 / (1 + exp(-x)),
                       [ABELE_HARD_SIGMOID] = fmin(fmax(x / 5 + 0.5, 0), 1),
                       [ABELE_RELU] = fmax(x, 0),
                       [ABELE_TANH] = tanh(x),
                       [ABELE_GELU_TANH] = x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))),
                       [ABELE_GELU] = x / 2 * erfc(-x / sqrt(2)),
                       [ABELE_SWISH] = x / (1 + exp(-x)),
                       [ABELE_SOFTMAX] = share,
                       [ABELE_SCALED_SOFTMAX] = share * 62000,
                       [ABELE_LOG_SOFTMAX] = log(share)}[activation];
    }
}

static void check_activation(abele_graph *graph, generator *random)
{
    const abele_activation activation = (abele_activation)(random->state % (ABELE_LOG_SOFTMAX + 1));
    const table size = any_table(random);
    const operand x = any_operand(graph, random, any_floating_type(random), -64, 64, 0.125,
                                  ABELE_DIMS(size.rows, size.length));
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *y = x.tensor;
    if (random_below(random, 2))
        y = abele_op_activate(graph, NULL, activation, x.tensor, &steps);
    else
        assert_ok(abele_program_add(&steps, abele_op_activate_in_place(activation, x.tensor)));

    double *expected = calloc(size.rows * size.length + 1, sizeof *expected);
    for (size_t row = 0; row < size.rows; row++)
        activate_row(activation, size.length, x.values + row * size.length, expected + row * size.length);
    check_numbers(graph, steps, y, expected, 8);
    abele_program_release(steps);
    free_operands(x);
}

static void activations_match_loops(void **state)
{
    for_seeds(150, check_activation);
}

static void softmax_does_not_overflow(void **state)
{
    const abele_tensor *x = add_counting(*state, "x", ABELE_FLOAT, ABELE_DIMS(4));
    assert_ok(abele_graph_set_initial(*state, x,
                                      (abele_values){ABELE_FLOAT, 4, (float[]){1e30F, -INFINITY, 1e30F, 0}}));
    float *found = values_after(*state, abele_op_activate_in_place(ABELE_SOFTMAX, x), x);
    assert_memory_equal(found, ((float[]){0.5F, 0, 0.5F, 0}), 4 * sizeof *found);
    free(found);
}

/* The gradient is compared with central differences of the reference, away from any corner. */
static void check_gradient(abele_graph *graph, generator *random)
{
    enum { LENGTH = 9 };
    const abele_activation activation = (abele_activation)(random->state % (ABELE_LOG_SOFTMAX + 1));
    const operand x = any_operand(graph, random, ABELE_DOUBLE, -30, 30, 0.13, ABELE_DIMS(1, LENGTH));
    const operand gradient = any_operand(graph, random, ABELE_DOUBLE, -8, 8, 0.25, ABELE_DIMS(1, LENGTH));
    for (size_t i = 0; i < LENGTH; i++)
        x.values[i] += 0.01;
    load_operand(graph, x);

    abele_program *steps = abele_program_sequence(0, NULL);
    const bool takes_input =
        activation == ABELE_HARD_SIGMOID || (activation >= ABELE_GELU_TANH && activation <= ABELE_SWISH);
    const abele_tensor *values =
        takes_input ? x.tensor : abele_op_activate(graph, NULL, activation, x.tensor, &steps);
    const abele_tensor *result =
        abele_op_activation_gradient(graph, NULL, activation, values, gradient.tensor, &steps);
    double *found = numbers_after(graph, steps, result);

    const double step = 1e-5, tolerance = activation == ABELE_SCALED_SOFTMAX ? 1e-4 : 1e-8;
    for (size_t i = 0; i < LENGTH; i++) {
        double below[LENGTH], above[LENGTH], expected = 0;
        x.values[i] -= step;
        activate_row(activation, LENGTH, x.values, below);
        x.values[i] += 2 * step;
        activate_row(activation, LENGTH, x.values, above);
        x.values[i] -= step;
        for (size_t j = 0; j < LENGTH; j++)
            expected += gradient.values[j] * (above[j] - below[j]) / (2 * step);
        if (!(fabs(found[i] - expected) <= tolerance))
            fail_msg("activation %d has gradient %.12g, not %.12g", activation, found[i], expected);
    }
    free(found);
    abele_program_release(steps);
    free_operands(x, gradient);
}

static void gradients_match_differences(void **state)
{
    for_seeds(30, check_gradient);
}

/* ---- Losses and predictions ---- */

/* One label in length + 1 is -1, which as an int32 is ABELE_NO_LABEL. */
static operand any_labels(abele_graph *graph, generator *random, table size)
{
    operand labels =
        any_operand(graph, random, ABELE_INT32, -1, (int)size.length - 1, 1, ABELE_DIMS(size.rows));
    if (random_below(random, 2))
        labels.tensor = abele_tensor_reinterpret(labels.tensor, ABELE_UINT32);
    return labels;
}

static void check_loss(abele_graph *graph, generator *random)
{
    const abele_loss loss = random_below(random, 2) ? ABELE_CROSS_ENTROPY : ABELE_SUM_SQUARED;
    const abele_type type = any_floating_type(random);
    const table size = any_table(random);
    const operand scores =
        any_operand(graph, random, type, 1, 64, 1.0 / 64, ABELE_DIMS(size.rows, size.length));
    const operand labels = any_labels(graph, random, size),
                  scale = any_operand(graph, random, type, 1, 5, 1, ABELE_DIMS(2));
    const abele_tensor *losses = any_view(graph, random, type, ABELE_DIMS(size.rows));
    const abele_tensor *deltas = any_view(graph, random, type, ABELE_DIMS(size.rows, size.length));
    const bool is_scaled = random_below(random, 2);
    const abele_loss_scales scales = {abele_tensor_index(scale.tensor, 0),
                                      abele_tensor_index(scale.tensor, 1)};
    abele_program *step =
        abele_op_loss(loss, scores.tensor, labels.tensor, is_scaled ? &scales : NULL, losses, deltas);

    double *sums = calloc(size.rows + 1, sizeof *sums),
           *slopes = calloc(size.rows * size.length + 1, sizeof *slopes);
    for (size_t row = 0; row < size.rows; row++) {
        long double sum = 0;
        for (size_t i = 0; labels.values[row] >= 0 && i < size.length; i++) {
            const double score = scores.values[row * size.length + i] / (is_scaled ? scale.values[0] : 1);
            const double wanted = labels.values[row] == (double)i;
            slopes[row * size.length + i] = (score - wanted) * (is_scaled ? scale.values[1] : 1);
            sum +=
                loss == ABELE_CROSS_ENTROPY ? -wanted * log(score) : (score - wanted) * (score - wanted) / 2;
        }
        sums[row] = (double)sum;
    }
    check_numbers(graph, step, losses, sums, 8);
    check_numbers(graph, step, deltas, slopes, 8);
    abele_program_release(step);
    free_operands(scores, labels, scale);
}

static void losses_match_loops(void **state)
{
    for_seeds(50, check_loss);
}

static void check_extremes(abele_graph *graph, generator *random)
{
    const abele_type types[] = {ABELE_HALF, ABELE_FLOAT,  ABELE_DOUBLE, ABELE_INT32, ABELE_INT64,
                                ABELE_INT8, ABELE_UINT16, ABELE_UINT32, ABELE_UINT64};
    const size_t pick = random_below(random, sizeof types / sizeof *types);
    const table size = any_table(random);
    const operand scores =
        any_operand(graph, random, types[pick], pick < 6 ? -9 : 0, 9, 1, ABELE_DIMS(size.rows, size.length));
    const operand labels = any_labels(graph, random, size),
                  count = any_operand(graph, random, ABELE_UINT32, 1, 9, 1, ABELE_DIMS(1));
    const bool greatest = random_below(random, 3) > 0;
    abele_program *steps = abele_op_count_correct(scores.tensor, labels.tensor, count.tensor);
    const abele_tensor *values = NULL,
                       *places = abele_op_find_extreme(graph, NULL, scores.tensor, greatest, &values, &steps);

    double *firsts = calloc(size.rows + 1, sizeof *firsts),
           *extremes = calloc(size.rows + 1, sizeof *extremes);
    for (size_t row = 0; row < size.rows; row++) {
        const double *in = scores.values + row * size.length;
        size_t most = 0, least = 0;
        for (size_t i = 0; i < size.length; i++) {
            most = in[i] > in[most] ? i : most;
            least = in[i] < in[least] ? i : least;
        }
        firsts[row] = (double)(greatest ? most : least);
        extremes[row] = in[greatest ? most : least];
        count.values[0] += labels.values[row] == (double)most;
    }
    check_numbers(graph, steps, places, firsts, 0);
    check_numbers(graph, steps, values, extremes, 0);
    check_numbers(graph, steps, count.tensor, count.values, 0);
    abele_program_release(steps);
    free_operands(scores, labels);
}

static void extremes_and_accuracy_match_loops(void **state)
{
    for_seeds(50, check_extremes);
}

static void extremes_pass_over_nans(void **state)
{
    const abele_tensor *x = add_counting(*state, "x", ABELE_FLOAT, ABELE_DIMS(2, 3));
    assert_ok(abele_graph_set_initial(
        *state, x, (abele_values){ABELE_FLOAT, 6, (float[]){NAN, -1, NAN, NAN, NAN, NAN}}));
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *places = abele_op_find_extreme(*state, NULL, x, true, NULL, &steps);
    assert_leaves(*state, steps, places, 1, 0);
}

static void a_label_that_is_no_class_ends_the_run(void **state)
{
    const abele_tensor *scores = add_counting(*state, "scores", ABELE_FLOAT, ABELE_DIMS(3, 2));
    const abele_tensor *labels = add_counting(*state, "labels", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *losses = add_counting(*state, "losses", ABELE_FLOAT, ABELE_DIMS(3));
    abele_engine *engine = abele_engine_create(
        abele_compile(*state,
                      ABELE_PROGRAMS(abele_op_loss(ABELE_CROSS_ENTROPY, scores, labels, NULL, losses, scores),
                                     abele_op_count_correct(scores, labels, abele_tensor_index(labels, 0))),
                      NULL),
        NULL);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "loss", "row 2", "label 2", "2 classes");
    assert_fails(abele_engine_run(engine, 1), ABELE_ERROR_RUNTIME, "accuracy", "row 2");
    abele_engine_destroy(engine);
}

static void mismatches_name_the_operands(void **state)
{
    const abele_tensor *scores = add_counting(*state, "scores", ABELE_FLOAT, ABELE_DIMS(3, 2));
    const abele_tensor *labels = add_counting(*state, "labels", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *losses = add_counting(*state, "losses", ABELE_FLOAT, ABELE_DIMS(3));
    abele_program *steps = abele_program_sequence(0, NULL);
    assert_fails(abele_op_activate_in_place(ABELE_SOFTMAX, labels), ABELE_ERROR_TYPE, "softmax", "'labels'");
    assert_fails(abele_op_activation_gradient(*state, NULL, ABELE_RELU, scores, losses, &steps),
                 ABELE_ERROR_SHAPE, "relu", "'scores'", "'losses'");
    assert_fails(abele_op_loss(ABELE_SUM_SQUARED, scores, losses, NULL, losses, scores), ABELE_ERROR_TYPE,
                 "'scores'", "'losses'");
    assert_fails(abele_op_loss(ABELE_SUM_SQUARED, scores, labels, NULL, losses, losses), ABELE_ERROR_SHAPE,
                 "'losses'", "deltas");
    assert_fails(abele_op_count_correct(abele_tensor_transpose(scores), labels, labels), ABELE_ERROR_SHAPE,
                 "accuracy", "'scores'", "'labels'");
    assert_fails(abele_op_find_extreme(*state, NULL, abele_tensor_slice(scores, 1, 0, 0), true, NULL, &steps),
                 ABELE_ERROR_SHAPE, "arg-max");
    abele_program_release(steps);
}

static void kernels_refuse_operands_that_do_not_fit(void **state)
{
    const abele_operand scores = {add_counting(*state, "scores", ABELE_FLOAT, ABELE_DIMS(3, 2)),
                                  ABELE_OPERAND_READ};
    const abele_operand few = {add_counting(*state, "few", ABELE_FLOAT, ABELE_DIMS(3)), ABELE_OPERAND_WRITE};
    const abele_operand word = {add_counting(*state, "word", ABELE_INT32, ABELE_DIMS(1)), ABELE_OPERAND_READ};
    const uint32_t zero = 0;
    assert_fails(abele_program_kernel("abele.softmax", ABELE_LIST(abele_operand, few, scores), &zero, 4),
                 ABELE_ERROR_ARGUMENT, "refuses");
    assert_fails(
        abele_program_kernel("abele.loss", ABELE_LIST(abele_operand, scores, word, few, scores), &zero, 4),
        ABELE_ERROR_ARGUMENT, "refuses");
    assert_fails(
        abele_program_kernel("abele.find_extreme", ABELE_LIST(abele_operand, scores, word), &zero, 1),
        ABELE_ERROR_ARGUMENT, "refuses");
    assert_fails(
        abele_program_kernel("abele.count_correct", ABELE_LIST(abele_operand, scores, word, word), NULL, 0),
        ABELE_ERROR_ARGUMENT, "refuses");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activations_match_loops),           graph_test(softmax_does_not_overflow),
        cmocka_unit_test(gradients_match_differences),       cmocka_unit_test(losses_match_loops),
        cmocka_unit_test(extremes_and_accuracy_match_loops), graph_test(extremes_pass_over_nans),
        graph_test(a_label_that_is_no_class_ends_the_run),   graph_test(mismatches_name_the_operands),
        graph_test(kernels_refuse_operands_that_do_not_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
