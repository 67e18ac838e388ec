/* Histograms against a plain count, the checks for NaNs, and NumPy's ways with them. */
#include "ops/fixture.h"

#include <abele/numpy.h>
#include <abele/ops/statistics.h>

#include <math.h>

static void histograms_match_a_plain_count(void **state)
{
    for (size_t seed = 0; seed < seed_count(6); seed++) {
        generator random = {seed};
        const size_t rows = random_below(&random, 200), count = rows * 301;
        const bool absolute = seed % 2, update = seed % 3 == 0;
        const float limits[] = {-8, 0, 0, 2.5F, 11};
        float *values = calloc(count + 1, sizeof *values);
        int32_t expected[6] = {0};
        for (int32_t bin = 0; update && bin < 6; bin++)
            expected[bin] = bin;
        for (size_t i = 0; i < count; i++) {
            values[i] = i % 1000 == 7 ? NAN : (float)random_below(&random, 64) / 2 - 16;
            size_t bin = 0;
            while (bin < 5 && !((absolute ? fabsf(values[i]) : values[i]) < limits[bin]))
                bin++;
            expected[bin]++;
        }
        const abele_tensor *tensor =
            abele_graph_add_constant(*state, NULL, seed % 4 < 2 ? ABELE_HALF : ABELE_FLOAT,
                                     ABELE_DIMS(rows, 301), (abele_values){ABELE_FLOAT, count, values});
        const abele_tensor *levels = abele_graph_add_constant(*state, NULL, ABELE_FLOAT, ABELE_DIMS(5),
                                                              (abele_values){ABELE_FLOAT, 5, limits});
        const abele_tensor *counts = add_counting(*state, "counts", ABELE_INT32, ABELE_DIMS(6));
        assert_ok(abele_graph_map_linearly(*state, tensor, NULL) && abele_graph_map(*state, levels, 0));
        check_integers(*state,
                       abele_op_histogram(*state, NULL, counts, abele_tensor_transpose(tensor), levels,
                                          absolute, update),
                       counts, 6, expected);
        free(values);
    }
}

static void histograms_of_nothing_and_of_mistakes(void **state)
{
    const abele_tensor *levels = add_counting(*state, "levels", ABELE_FLOAT, ABELE_DIMS(2));
    const abele_tensor *counts = add_counting(*state, "counts", ABELE_INT32, ABELE_DIMS(3));
    assert_leaves(
        *state,
        abele_op_histogram(*state, NULL, counts, abele_tensor_slice(levels, 0, 0, 0), levels, false, false),
        counts, 0, 0, 0);
    assert_fails(abele_op_histogram(*state, NULL, levels, levels, levels, false, false), ABELE_ERROR_SHAPE,
                 "3 counts");
    assert_fails(abele_op_histogram(*state, NULL, counts, counts, levels, false, false), ABELE_ERROR_TYPE,
                 "'counts'");
}

static void nans_and_infinities_are_found(void **state)
{
    const double odd[] = {1, -INFINITY, NAN};
    for (size_t i = 0; i < 6; i++) {
        const abele_tensor *tensor = add_counting(*state, "x", ABELE_HALF, ABELE_DIMS(3, 50));
        abele_program *steps = abele_op_fill(abele_tensor_slice(abele_tensor_flatten(tensor), 0, 149, 150),
                                             ABELE_SCALAR(odd[i / 2]));
        const abele_tensor *found = abele_op_has_nan(*state, NULL, tensor, i % 2, &steps);
        bool *value = values_after(*state, steps, found);
        assert_int_equal(*value, i >= 3);
        free(value);
    }
}

static void numpy_finds_the_first_nan_and_keeps_running_totals(void **state)
{
    const abele_tensor *x = add_counting(*state, "x", ABELE_HALF, ABELE_DIMS(3, 2));
    abele_program *steps =
        abele_op_fill(abele_tensor_slice(abele_tensor_flatten(x), 0, 2, 3), ABELE_SCALAR(NAN));
    const abele_tensor *places = abele_numpy_find_extreme(*state, NULL, x, 0, true, &steps);
    int64_t *found = values_after(*state, steps, places);
    assert_true(found[0] == 1 && found[1] == 2);
    free(found);

    const abele_tensor *n = add_counting(*state, "n", ABELE_INT32, ABELE_DIMS(7));
    steps = abele_program_sequence(0, NULL);
    assert_fails(abele_numpy_accumulate(*state, NULL, n, 1, ABELE_OP_ADD, &steps), ABELE_ERROR_INDEX, "'n'");
    const abele_tensor *totals = abele_numpy_accumulate(*state, NULL, n, 0, ABELE_OP_ADD, &steps);
    assert_leaves(*state, steps, totals, 0, 1, 3, 6, 10, 15, 21);
}

static void numpy_divides_towards_the_floor(void **state)
{
    const abele_tensor *x = add_counting(*state, "x", ABELE_HALF, ABELE_DIMS(4));
    const abele_tensor *n = add_counting(*state, "n", ABELE_INT32, ABELE_DIMS(4));
    const abele_expr *arguments[] = {ABELE_TENSOR(x), ABELE_NUMBER(-2)};
    const abele_type types[] = {ABELE_HALF, ABELE_HALF, ABELE_INT32};
    abele_expr *quotient = abele_numpy_apply("floor_divide", 2, arguments, types);
    assert_leaves(*state, abele_op_assign(n, ABELE_CAST(ABELE_INT32, quotient)), n, 0, -1, -1, -2);
    abele_free(quotient);
    assert_fails(abele_numpy_apply("floor_divide", 1, arguments, types), ABELE_ERROR_UNSUPPORTED,
                 "floor_divide");
    assert_fails(abele_numpy_apply("add", 2, arguments, types + 1), ABELE_ERROR_TYPE, "half and int");
}

int main(void)
{
    const struct CMUnitTest tests[] = {graph_test(histograms_match_a_plain_count),
                                       graph_test(histograms_of_nothing_and_of_mistakes),
                                       graph_test(nans_and_infinities_are_found),
                                       graph_test(numpy_finds_the_first_nan_and_keeps_running_totals),
                                       graph_test(numpy_divides_towards_the_floor)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
