/* Factors and triangular solves against their definitions. */
#include "ops/numbers.h"

#include <abele/ops/solve.h>

typedef struct matrices {
    const double *values;
    size_t rows, columns;
    bool is_transposed; /* the values are {columns, rows} */
} matrices;

static double entry(matrices m, size_t problem, size_t row, size_t column)
{
    return m.values[problem * m.rows * m.columns +
                    (m.is_transposed ? column * m.rows + row : row * m.columns + column)];
}

/* Each sum may err by a few roundings of the sum of its terms' sizes, or of `scale`. */
static void check_product(abele_type type, size_t problems, matrices a, matrices b, const double *expected,
                          double scale)
{
    for (size_t p = 0; p < problems; p++)
        for (size_t i = 0; i < a.rows * b.columns; i++) {
            double sum = 0, size = scale;
            for (size_t k = 0; k < a.columns; k++) {
                const double term = entry(a, p, i / b.columns, k) * entry(b, p, k, i % b.columns);
                sum += term;
                size += fabs(term);
            }
            const double wanted = expected[p * a.rows * b.columns + i];
            if (!(fabs(sum - wanted) <= (type == ABELE_HALF ? 2 : 16) * epsilon_of(type) * size))
                fail_msg("element %zu of product %zu is %.17g, not %.17g", i, p, sum, wanted);
        }
}

static bool is_outside(abele_triangle triangle, size_t row, size_t column)
{
    return triangle.is_lower ? column > row : column < row;
}

static void check_triangular(size_t problems, matrices m, abele_triangle triangle)
{
    for (size_t i = 0; i < problems * m.rows * m.columns; i++) {
        const size_t row = i / m.columns % m.rows, column = i % m.columns;
        if (is_outside(triangle, row, column) || (row == column && triangle.has_unit_diagonal))
            assert_true(m.values[i] == (row == column));
    }
}

/* Often about the side of the small matrices, and now and then past that of LAPACK's blocks. */
static size_t any_side(generator *random)
{
    const size_t kind = random_below(random, 8);
    return kind == 0  ? 130 + random_below(random, 12)
           : kind < 4 ? 31 + random_below(random, 4)
                      : random_below(random, 24);
}

/* Small entries about a dominant diagonal. */
static operand any_matrices(abele_graph *graph, generator *random, abele_type type, size_t problems,
                            size_t rows, size_t columns)
{
    const operand a = any_operand(graph, random, type, -8, 8, 0x1p-7, ABELE_DIMS(problems, rows, columns));
    for (size_t i = 0; i < problems * rows * columns; i++)
        if (i / columns % rows == i % columns)
            a.values[i] += 9;
    load_operand(graph, a);
    return a;
}

static void check_solve(abele_graph *graph, generator *random)
{
    const abele_type type = any_floating_type(random);
    const size_t problems = 1 + random_below(random, 2), side = any_side(random), systems = any_side(random);
    const abele_triangle triangle = {random_below(random, 2), random_below(random, 2)};
    const bool is_left = random_below(random, 2);
    const size_t rows = is_left ? side : systems, columns = is_left ? systems : side;
    const operand a = any_matrices(graph, random, type, problems, side, side),
                  b = any_operand(graph, random, type, -8, 8, 1, ABELE_DIMS(problems, rows, columns));
    const abele_tensor *x = random_below(random, 2)
                                ? b.tensor
                                : any_view(graph, random, type, ABELE_DIMS(problems, rows, columns));
    abele_program *solve = abele_op_solve_triangular(x, a.tensor, b.tensor, triangle, is_left),
                  *mask = abele_op_triangle(a.tensor, a.tensor, triangle);
    double *found = numbers_after(graph, solve, x), *masked = numbers_after(graph, mask, a.tensor);
    for (size_t i = 0; i < problems * side * side; i++) {
        const size_t row = i / side % side, column = i % side;
        assert_true(masked[i] == (is_outside(triangle, row, column)             ? 0
                                  : row == column && triangle.has_unit_diagonal ? 1
                                                                                : a.values[i]));
    }
    const matrices of_a = {masked, side, side, false}, of_x = {found, rows, columns, false};
    check_product(type, problems, is_left ? of_a : of_x, is_left ? of_x : of_a, b.values, 1);
    abele_program_release(solve);
    abele_program_release(mask);
    free(found);
    free(masked);
    free_operands(a, b);
}

static void check_cholesky(abele_graph *graph, generator *random)
{
    const abele_type type = any_floating_type(random);
    const size_t problems = 1 + random_below(random, 2), side = any_side(random);
    const abele_triangle triangle = {.is_lower = random_below(random, 2)};
    const operand a = any_matrices(graph, random, type, problems, side, side);
    abele_program *step = abele_op_cholesky(a.tensor, a.tensor, triangle.is_lower);
    double *found = numbers_after(graph, step, a.tensor);

    /* The other triangle held other numbers, which must not have been read. */
    for (size_t i = 0; i < problems * side * side; i++)
        if (is_outside(triangle, i / side % side, i % side))
            a.values[i] =
                entry((matrices){a.values, side, side, true}, i / (side * side), i / side % side, i % side);
    check_triangular(problems, (matrices){found, side, side, false}, triangle);
    check_product(type, problems, (matrices){found, side, side, !triangle.is_lower},
                  (matrices){found, side, side, triangle.is_lower}, a.values, 1);
    abele_program_release(step);
    free(found);
    free_operands(a);
}

static void check_factors(abele_graph *graph, generator *random)
{
    const abele_type type = any_floating_type(random);
    const size_t problems = 1 + random_below(random, 2), rows = any_side(random),
                 columns = random_below(random, 2) ? rows : any_side(random);
    const bool is_qr = random_below(random, 2);
    const operand a = any_matrices(graph, random, type, problems, rows, columns);
    const abele_tensor *square = any_view(graph, random, type, ABELE_DIMS(problems, rows, rows));
    abele_program *step = (is_qr ? abele_op_qr : abele_op_lu)(square, a.tensor, a.tensor);
    double *left = numbers_after(graph, step, square), *right = numbers_after(graph, step, a.tensor);
    const matrices of_left = {left, rows, rows, false}, of_right = {right, rows, columns, false};
    check_triangular(problems, of_right, (abele_triangle){0});
    check_product(type, problems, of_left, of_right, a.values, 1);
    if (is_qr) {
        double *identity = calloc(problems * rows * rows + 1, sizeof *identity);
        for (size_t i = 0; i < problems * rows; i++)
            identity[i * rows + i % rows] = 1;
        check_product(type, problems, (matrices){left, rows, rows, true}, of_left, identity, 1);
        for (size_t i = 0; i < rows && i < columns; i++)
            assert_true(entry(of_right, 0, i, i) < 0);
        free(identity);
    } else
        check_triangular(problems, of_left, (abele_triangle){true, true});
    abele_program_release(step);
    free(left);
    free(right);
    free_operands(a);
}

static void solutions_satisfy_their_systems(void **state)
{
    (void)state;
    for_seeds(30, check_solve);
}

static void cholesky_factors_multiply_to_their_matrix(void **state)
{
    (void)state;
    for_seeds(20, check_cholesky);
}

static void lu_and_qr_factors_multiply_to_their_matrix(void **state)
{
    (void)state;
    for_seeds(30, check_factors);
}

static void an_indefinite_matrix_gives_nans(void **state)
{
    const abele_tensor *a = add_counting(*state, "a", ABELE_FLOAT, ABELE_DIMS(2, 2));
    assert_ok(abele_graph_set_initial(*state, a, (abele_values){ABELE_FLOAT, 4, (float[]){4, 6, 6, 1}}));
    float *l = values_after(*state, abele_op_cholesky(a, a, true), a);
    assert_true(l[0] == 2 && l[1] == 0 && isnan(l[3]));
    free(l);
}

/* The identity, but for one entry, wherever that is among the halves, and the triangle that is not read. */
static void only_the_rows_from_a_bad_pivot_on_are_nans(void **state)
{
    enum { SIDE = 70 };
    const abele_tensor *a = add_counting(*state, "a", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE));
    for (size_t bad = 5; bad < SIDE; bad += 27) {
        float values[SIDE * SIDE] = {0};
        for (size_t i = 0; i < SIDE; i++) {
            values[i * SIDE + i] = i != bad ? 1 : bad % 2 ? 0 : NAN;
            for (size_t column = i + 1; column < SIDE; column++)
                values[i * SIDE + column] = NAN;
        }
        assert_ok(
            abele_graph_set_initial(*state, a, (abele_values){ABELE_FLOAT, (size_t)SIDE * SIDE, values}));
        float *l = values_after(*state, abele_op_cholesky(a, a, true), a);
        for (size_t row = 0; row < SIDE; row++)
            for (size_t column = 0; column < SIDE; column++)
                assert_true(row < bad || column > row ? l[row * SIDE + column] == (float)(row == column)
                                                      : isnan(l[row * SIDE + column]));
        free(l);
    }
}

static void mistakes_are_named(void **state)
{
    const abele_tensor *wide = add_counting(*state, "wide", ABELE_FLOAT, ABELE_DIMS(2, 3)),
                       *square = add_counting(*state, "square", ABELE_FLOAT, ABELE_DIMS(3, 3)),
                       *whole = add_counting(*state, "whole", ABELE_INT32, ABELE_DIMS(3, 3));
    assert_fails(abele_op_cholesky(wide, wide, true), ABELE_ERROR_SHAPE, "{2, 3}", "{..., n, n}");
    assert_fails(abele_op_cholesky(whole, whole, true), ABELE_ERROR_TYPE, "'whole'");
    assert_fails(abele_op_solve_triangular(wide, square, wide, (abele_triangle){0}, true), ABELE_ERROR_SHAPE,
                 "{..., n, k}");
    assert_fails(abele_op_qr(square, wide, wide), ABELE_ERROR_SHAPE, "'square'", "{2, 2}");
    assert_fails(abele_op_lu(square, NULL, square), ABELE_ERROR_ARGUMENT, "null");
    const abele_operand operands[] = {{wide, ABELE_OPERAND_WRITE}, {square, ABELE_OPERAND_READ}};
    assert_fails(abele_program_kernel("abele.solve", 2, operands, (uint8_t[3]){0}, 3), ABELE_ERROR_ARGUMENT,
                 "solve");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(solutions_satisfy_their_systems),
                                       cmocka_unit_test(cholesky_factors_multiply_to_their_matrix),
                                       cmocka_unit_test(lu_and_qr_factors_multiply_to_their_matrix),
                                       graph_test(an_indefinite_matrix_gives_nans),
                                       graph_test(only_the_rows_from_a_bad_pivot_on_are_nans),
                                       graph_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
