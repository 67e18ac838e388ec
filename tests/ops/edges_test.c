/* The layers, solvers and statistics at their edges: extents of 0 and 1, inputs that are one element seen
 * many times, and numbers that are not finite or are near the end of their type. */
#include "ops/numbers.h"

#include <abele/ops/ctc.h>
#include <abele/ops/recurrent.h>
#include <abele/ops/solve.h>
#include <abele/ops/spline.h>
#include <abele/ops/statistics.h>
#include <abele/popnn.h>
#include <abele/popops.h>

#define MOST_ELEMENTS 4096

/* Results, each of which should hold one number throughout. They are checked together, in one run. */
typedef struct trial {
    abele_graph *graph;
    abele_program *steps;
    const abele_tensor *results; /* of doubles */
    double expected[MOST_ELEMENTS];
    int lines[MOST_ELEMENTS];
} trial;

/* Every element is the same one of a variable. */
static const abele_tensor *all(trial *self, abele_type type, double value, size_t rank, const size_t *shape)
{
    const abele_tensor *scalar = abele_graph_add_variable(self->graph, NULL, type, 0, NULL);
    assert_ok(abele_graph_map(self->graph, scalar, 1) &&
              abele_graph_set_initial(self->graph, scalar, ABELE_SCALAR(value)));
    return abele_tensor_broadcast_to(scalar, rank, shape);
}

#define FLOATS(value, ...) all(self, ABELE_FLOAT, value, ABELE_DIMS(__VA_ARGS__))
#define INTEGERS(value, ...) all(self, ABELE_INT32, value, ABELE_DIMS(__VA_ARGS__))
#define WRITABLE(type, ...) add_counting(self->graph, NULL, type, ABELE_DIMS(__VA_ARGS__))
#define RUN(step) assert_ok(abele_program_add(&self->steps, step))
#define EXPECT(tensor, value) expect_all(self, tensor, value, __LINE__)

static void expect_all(trial *self, const abele_tensor *tensor, double value, int line)
{
    if (!tensor)
        print_error("line %d\n", line);
    assert_ok(tensor);
    const size_t begin = abele_tensor_count(self->results), count = abele_tensor_count(tensor);
    assert_in_range(begin + count, 0, MOST_ELEMENTS);
    for (size_t i = begin; i < begin + count; i++) {
        self->expected[i] = value;
        self->lines[i] = line;
    }
    const abele_tensor *copy = WRITABLE(ABELE_DOUBLE, count);
    RUN(abele_op_convert(abele_tensor_flatten(tensor), copy));
    self->results = abele_tensor_concat(0, ABELE_TENSORS(self->results, copy));
}

/* Calls `add` for each list of `rank` extents below `limit`. */
static void try_extents(abele_graph *graph, size_t rank, size_t limit, void (*add)(trial *, const size_t *))
{
    trial *self = &(trial){.graph = graph, .steps = abele_program_sequence(0, NULL)};
    self->results = WRITABLE(ABELE_DOUBLE, 0);
    for (size_t extents[5] = {0}; extents[rank] == 0;) {
        add(self, extents);
        for (size_t dim = 0; ++extents[dim] == limit && dim < rank; dim++)
            extents[dim] = 0;
    }
    double *found = numbers_after(graph, self->steps, self->results);
    assert_true(abele_tensor_count(self->results) > 0);
    for (size_t i = 0; i < abele_tensor_count(self->results); i++) {
        const double wanted = self->expected[i];
        if (!(found[i] == wanted || fabs(found[i] - wanted) < 1e-5 || (isnan(found[i]) && isnan(wanted))))
            fail_msg("line %d: element %zu is %g, not %g", self->lines[i], i, found[i], wanted);
    }
    free(found);
    abele_program_release(self->steps);
}

static void add_norms(trial *self, const size_t *n)
{
    const abele_tensor *x = FLOATS(3, n[0], n[1], n[2]), *scale = FLOATS(2, n[1]);
    for (size_t groups = ABELE_BATCH_NORM; groups <= 1; groups++) {
        const abele_statistics found = abele_op_statistics(self->graph, NULL, x, groups, 0.25, &self->steps);
        EXPECT(found.mean, abele_tensor_count(x) ? 3 : 0);
        EXPECT(found.inverse_deviation, 2);
        EXPECT(abele_op_normalise(self->graph, NULL, x, found, scale, scale, &self->steps), 2);
        const abele_norm_gradients at =
            abele_op_norm_gradients(self->graph, NULL, x, found, scale, x, &self->steps);
        EXPECT(at.input, 0);
        EXPECT(at.scale, 0);
        EXPECT(at.shift, (double)(3 * n[0] * n[2]));
    }
}

static void add_pools(trial *self, const size_t *n)
{
    const abele_tensor *x = FLOATS(-3, n[0], n[1], n[2]);
    const abele_pool_window window = {(uint32_t)n[2] + 1, 1, 1, 0};
    const abele_reduction reductions[] = {ABELE_REDUCE_MAX, ABELE_REDUCE_MEAN};
    for (size_t r = 0; r < 2; r++) {
        const abele_pool how = {reductions[r], 1, &window, true};
        const abele_tensor *y = abele_op_pool(self->graph, NULL, x, how, &self->steps);
        EXPECT(y, n[2] ? -3 : 0);
        EXPECT(abele_op_pool_gradient(self->graph, NULL, x, y, y, how, &self->steps), -3 / (double)n[2]);
    }
}

static void add_regions(trial *self, const size_t *n)
{
    const abele_tensor *images = FLOATS(3, 1, n[0], n[1], 1), *boxes = FLOATS(0, n[2], 4),
                       *samples = INTEGERS(0, n[2]), *temperature;
    const abele_roi_align how = {n[3], 1, 1, 1, true};
    const abele_tensor *bins =
        abele_popnn_roi_align(self->graph, NULL, images, boxes, samples, how, &self->steps);
    EXPECT(bins, n[1] ? 3 : 0);
    EXPECT(abele_popnn_roi_align_gradient(self->graph, NULL, images, boxes, samples, bins, how, &self->steps),
           (double)(3 * n[2] * n[3]));
    EXPECT(abele_popnn_spatial_softmax(self->graph, NULL, FLOATS(3, n[0], n[1], n[2]), 1, n[3], &temperature,
                                       &self->steps),
           n[1] * n[2] == 0 ? 0
           : n[3]           ? -1
                            : -3);
}

/* The extents are the steps, the batch, the inputs and the size. Every sum is 0. */
static void add_recurrences(trial *self, const size_t *n)
{
    static const size_t gates[] = {1, 4, 3};
    for (abele_cell cell = ABELE_CELL_PLAIN; cell <= ABELE_CELL_GRU; cell++) {
        const abele_recurrent layer = {sizeof layer,
                                       cell,
                                       ABELE_TANH,
                                       ABELE_SIGMOID,
                                       {FLOATS(0, gates[cell], n[2], n[3]),
                                        FLOATS(0, gates[cell], n[3], n[3]), FLOATS(0, gates[cell], n[3])},
                                       FLOATS(1, n[0], n[1], n[2]),
                                       .initial.output = FLOATS(8, n[1], n[3]),
                                       .lengths = cell == ABELE_CELL_LSTM ? INTEGERS(1, n[1]) : NULL};
        abele_recurrent_results results = {0};
        abele_recurrent_gradients at = {0};
        abele_recurrent_weights at_weights = {0};
        assert_ok(
            abele_op_recurrent(self->graph, NULL, &layer, ABELE_KEEP_FOR_GRADIENTS, &results, &self->steps) &&
            abele_op_recurrent_gradient(self->graph, NULL, &layer, &results, NULL, (abele_recurrent_state){0},
                                        &at, &self->steps) &&
            abele_op_recurrent_weight_gradient(self->graph, NULL, ABELE_FLOAT, &layer, &results, at.sums,
                                               &at_weights, &self->steps));
        EXPECT(results.final.output, n[0] == 0 ? 8 : cell == ABELE_CELL_GRU ? 4 : 0);
        EXPECT(at.input, 0);
        EXPECT(at_weights.input, 0);
        EXPECT(at_weights.recurrent, 0);
        EXPECT(at_weights.biases, 0);
    }
}

/* The extents are the steps, the batch and the labels. Both classes have a probability of a half. */
static void add_ctc(trial *self, const size_t *n)
{
    const abele_ctc ctc = {sizeof ctc, FLOATS(log(0.5), n[0], n[1], 2), INTEGERS((double)n[0], n[1]),
                           .blank = 0};
    const abele_tensor *gradient;
    EXPECT(abele_op_ctc_loss(self->graph, NULL, ABELE_FLOAT, &ctc, INTEGERS(1, n[1], n[2]),
                             INTEGERS((double)n[2], n[1]), &gradient, &self->steps),
           n[2] > n[0] ? INFINITY : (double)n[0] * log(2));
    abele_ctc_decoding found = {0};
    assert_ok(abele_op_ctc_decode(self->graph, NULL, &ctc, 1, 1, &found, &self->steps));
    EXPECT(found.log_probabilities, (double)n[0] * log(0.5));
}

/* The extents are the problems, the rows and the columns. */
static void add_solvers(trial *self, const size_t *n)
{
    const abele_tensor *a = FLOATS(4, n[0], n[1], n[1]), *b = FLOATS(2, n[0], n[1], n[2]),
                       *square = WRITABLE(ABELE_FLOAT, n[0], n[1], n[1]),
                       *x = WRITABLE(ABELE_FLOAT, n[0], n[1], n[2]);
    RUN(abele_op_cholesky(square, a, true));
    EXPECT(square, 2);
    RUN(abele_op_solve_triangular(x, a, b, (abele_triangle){0}, true));
    EXPECT(x, 0.5);
    RUN(abele_op_lu(square, x, b));
    EXPECT(square, 1);
    EXPECT(x, 2);
    RUN(abele_op_qr(square, x, b));
    EXPECT(square, n[2] ? -1 : 1);
    EXPECT(x, -2);
}

static void add_statistics(trial *self, const size_t *n)
{
    const abele_tensor *x = FLOATS(NAN, n[0]), *counts = WRITABLE(ABELE_UINT32, n[1] + 1);
    RUN(abele_op_histogram(self->graph, NULL, counts, x, FLOATS(1, n[1]), false, false));
    EXPECT(abele_tensor_index(counts, n[1]), (double)n[0]);
    EXPECT(abele_op_has_nan(self->graph, NULL, x, false, &self->steps), (double)n[0]);

    const abele_tensor *to = WRITABLE(ABELE_FLOAT, n[0], n[1]), *starts = INTEGERS(0, n[2]);
    RUN(abele_popops_copy_ranges(to, FLOATS(7, n[3], n[1]), INTEGERS(5, n[2]), starts, starts));
    EXPECT(to, n[2] && n[3] ? 7 : 0);
}

/* The extents are the edges, the dimensions, the inputs and the outputs. */
static void add_splines(trial *self, const size_t *n)
{
    const abele_tensor *basis = WRITABLE(ABELE_FLOAT, n[0], n[1] + 1),
                       *indices = WRITABLE(ABELE_INT32, n[0], n[1] + 1);
    RUN(abele_op_spline_basis(basis, indices, FLOATS(0.5, n[0], n[1]), INTEGERS(1, n[1]),
                              all(self, ABELE_UINT8, 0, 1, &n[1]), 1));
    EXPECT(basis, n[1] ? 0.5 : 1);
    EXPECT(abele_op_spline_weighting(self->graph, NULL, FLOATS(2, n[0], n[2]), FLOATS(3, 1, n[2], n[3]),
                                     basis, indices, &self->steps),
           (double)(6 * n[2]));
}

/* The extent chooses the type. A window of 4 is the whole field. */
static void add_far_numbers(trial *self, const size_t *n)
{
    const abele_type type = (abele_type[]){ABELE_HALF, ABELE_FLOAT, ABELE_DOUBLE}[n[0]];
    const double numbers[] = {-60000, -INFINITY, NAN};
    for (size_t i = 0; i < 3; i++) {
        const abele_tensor *x = all(self, type, numbers[i], ABELE_DIMS(1, 1, 4));
        for (uint32_t size = 3; size <= 4; size++) {
            abele_pool how = {ABELE_REDUCE_MAX, 1, &(abele_pool_window){size, 1, 0, 0}, false};
            EXPECT(abele_op_pool(self->graph, NULL, x, how, &self->steps), numbers[i]);
            how.reduction = ABELE_REDUCE_MEAN;
            EXPECT(abele_op_pool(self->graph, NULL, x, how, &self->steps), numbers[i]);
        }
        const abele_statistics found = abele_op_statistics(self->graph, NULL, x, 1, 0.25, &self->steps);
        EXPECT(found.mean, numbers[i]);
        EXPECT(found.inverse_deviation, isfinite(numbers[i]) ? 2 : NAN);
    }
}

#define EDGE_TEST(name, rank, limit, add)                                                                    \
    static void name(void **state)                                                                           \
    {                                                                                                        \
        try_extents(*state, rank, limit, add);                                                               \
    }

EDGE_TEST(norms_take_any_extents, 3, 3, add_norms)
EDGE_TEST(pools_take_any_extents, 3, 3, add_pools)
EDGE_TEST(regions_take_any_extents, 4, 2, add_regions)
EDGE_TEST(recurrent_layers_take_any_extents, 4, 2, add_recurrences)
EDGE_TEST(ctc_takes_any_extents, 3, 2, add_ctc)
EDGE_TEST(solvers_take_any_extents, 3, 2, add_solvers)
EDGE_TEST(statistics_and_ranges_take_any_extents, 4, 2, add_statistics)
EDGE_TEST(splines_take_any_extents, 4, 2, add_splines)
EDGE_TEST(pools_and_norms_keep_far_numbers, 1, 3, add_far_numbers)

int main(void)
{
    const struct CMUnitTest tests[] = {graph_test(norms_take_any_extents),
                                       graph_test(pools_take_any_extents),
                                       graph_test(regions_take_any_extents),
                                       graph_test(recurrent_layers_take_any_extents),
                                       graph_test(ctc_takes_any_extents),
                                       graph_test(solvers_take_any_extents),
                                       graph_test(statistics_and_ranges_take_any_extents),
                                       graph_test(splines_take_any_extents),
                                       graph_test(pools_and_norms_keep_far_numbers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
