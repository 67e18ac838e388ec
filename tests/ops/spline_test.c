/* B-splines against values from their polynomials. */
#include "ops/fixture.h"

#include <abele/ops/spline.h>

#include <math.h>

static const abele_tensor *add_values(abele_graph *graph, abele_type type, size_t rank, const size_t *shape,
                                      size_t count, const double *values)
{
    const abele_tensor *tensor = add_counting(graph, "values", type, rank, shape);
    assert_ok(abele_graph_set_initial(graph, tensor, (abele_values){ABELE_DOUBLE, count, values}));
    return tensor;
}

#define VALUES(...) ABELE_LIST(double, __VA_ARGS__)

static void bases_have_the_known_coefficients(void **state)
{
    /* A quarter of the way along the last of three segments of a closed spline, so the indices wrap. */
    const double known[][4] = {
        {0.75, 0.25}, {9. / 32, 22. / 32, 1. / 32}, {27. / 384, 235. / 384, 121. / 384, 1. / 384}};
    for (unsigned degree = 1; degree <= 3; degree++) {
        const abele_tensor *basis = add_counting(*state, "basis", ABELE_FLOAT, ABELE_DIMS(1, degree + 1));
        const abele_tensor *indices = add_counting(*state, "indices", ABELE_INT32, ABELE_DIMS(1, degree + 1));
        abele_program *step = abele_op_spline_basis(
            basis, indices, add_values(*state, ABELE_FLOAT, ABELE_DIMS(1, 1), VALUES(0.75)),
            add_values(*state, ABELE_INT32, ABELE_DIMS(1), VALUES(3)),
            add_counting(*state, "closed", ABELE_UINT8, ABELE_DIMS(1)), degree);
        check_integers(*state, abele_program_retain(step), indices, degree + 1, (int32_t[]){2, 0, 1, 2});
        float *values = values_after(*state, step, basis);
        for (unsigned k = 0; k <= degree; k++)
            assert_true(fabs(values[k] - known[degree - 1][k]) < 1e-6);
        free(values);
    }
}

static void linear_splines_interpolate_their_weights(void **state)
{
    /* On an open grid of 3 by 5 points, weights[p][i] = 2 p + i, where p = x + 3 y. */
    const abele_tensor *points = add_values(*state, ABELE_HALF, ABELE_DIMS(2, 2), VALUES(0.25, 0.625, 1, 0));
    const abele_tensor *basis = add_counting(*state, "basis", ABELE_HALF, ABELE_DIMS(2, 4));
    const abele_tensor *indices = add_counting(*state, "indices", ABELE_INT32, ABELE_DIMS(2, 4));
    const abele_tensor *sizes = add_values(*state, ABELE_INT32, ABELE_DIMS(2), VALUES(3, 5));
    const abele_tensor *is_open = add_values(*state, ABELE_UINT8, ABELE_DIMS(2), VALUES(1));
    const abele_tensor *input = add_values(*state, ABELE_HALF, ABELE_DIMS(2, 2), VALUES(1, 10, 2, 0));
    const abele_tensor *weights = add_counting(*state, "weights", ABELE_HALF, ABELE_DIMS(15, 2, 1));
    assert_fails(abele_op_spline_basis(basis, indices, points, sizes, is_open, 2), ABELE_ERROR_SHAPE,
                 "{2, 9}");
    assert_fails(abele_op_spline_basis(basis, indices, points, sizes, is_open, 4), ABELE_ERROR_ARGUMENT,
                 "degree");

    abele_program *steps = abele_op_spline_basis(basis, indices, points, sizes, is_open, 1);
    const abele_tensor *result =
        abele_op_spline_weighting(*state, NULL, input, weights, basis, indices, &steps);
    result = abele_op_map(*state, NULL, ABELE_CAST(ABELE_INT32, ABELE_TENSOR(result)), &steps);
    assert_leaves(*state, abele_program_retain(steps), result, 16 + 170, 8);

    result = abele_op_spline_weighting(*state, NULL, input, abele_tensor_slice(weights, 0, 0, 4), basis,
                                       indices, &steps);
    assert_ok(abele_graph_add_host_read(*state, "short", result));
    abele_engine *engine = abele_engine_create(abele_compile(*state, 1, &steps, NULL), NULL);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "control point 6", "have 4");
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {graph_test(bases_have_the_known_coefficients),
                                       graph_test(linear_splines_interpolate_their_weights)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
