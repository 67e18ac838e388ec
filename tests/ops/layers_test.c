/* Pooling, norms and regions of interest: against plain loops, against finite differences, and with channels
 * first against channels last. */
#include "ops/numbers.h"

#include <abele/popnn.h>

static abele_program *nothing(void)
{
    return abele_program_sequence(0, NULL);
}

/* The same values, with the channels adjacent in memory. */
static const abele_tensor *with_channels_last(abele_graph *graph, operand given)
{
    const size_t last = abele_tensor_rank(given.tensor) - 1;
    const abele_tensor *stored = abele_graph_clone(
        graph, "channels last", abele_tensor_type(given.tensor),
        abele_tensor_move_dims(given.tensor, 1, &(size_t){1}, &last), ABELE_CLONE_ROW_MAJOR);
    given.tensor = abele_tensor_move_dims(stored, 1, &last, &(size_t){1});
    load_operand(graph, given);
    return given.tensor;
}

static void check_same(abele_graph *graph, abele_program *steps, const abele_tensor *a, const abele_tensor *b)
{
    const size_t count = abele_tensor_count(a);
    double *both = numbers_after(
        graph, steps,
        abele_tensor_concat(0, ABELE_TENSORS(abele_tensor_flatten(a), abele_tensor_flatten(b))));
    assert_memory_equal(both, both + count, count * sizeof *both);
    free(both);
}

/* Checks that `found` is the gradient of the sum of `output` times `weights`, at each element of `input`. */
static void check_differences(abele_graph *graph, abele_program *steps, operand input,
                              const abele_tensor *output, operand weights, const abele_tensor *found,
                              double step, double tolerance)
{
    static unsigned checks;
    char in[32], out[32];
    snprintf(in, sizeof in, "in %u", checks);
    snprintf(out, sizeof out, "out %u", checks++);
    double *slopes = numbers_after(graph, steps, found);
    const abele_type type = abele_tensor_type(output);
    const size_t inputs = abele_tensor_count(input.tensor), outputs = abele_tensor_count(output),
                 size = abele_type_size(type);
    assert_ok(abele_graph_add_host_write(graph, in, input.tensor) &&
              abele_graph_add_host_read(graph, out, output));
    abele_engine *engine =
        abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(abele_program_retain(steps)), NULL), NULL);
    double *raw = calloc(inputs + outputs, sizeof *raw), *results = calloc(outputs, sizeof *results);
    for (size_t i = 0; i < inputs; i++) {
        const double own = input.values[i];
        double slope = 0;
        for (int side = -1; side <= 1; side += 2) {
            input.values[i] = own + side * step;
            assert_ok(abele_type_convert(type, raw, ABELE_DOUBLE, input.values, inputs) &&
                      abele_engine_write(engine, in, raw, inputs * size) && abele_engine_run(engine, 0) &&
                      abele_engine_read(engine, out, raw, outputs * size) &&
                      abele_type_convert(ABELE_DOUBLE, results, type, raw, outputs));
            for (size_t o = 0; o < outputs; o++)
                slope += side * results[o] * weights.values[o] / (2 * step);
        }
        input.values[i] = own;
        if (!(fabs(slope - slopes[i]) <= tolerance))
            fail_msg("the gradient at %zu is %g, but differences give %g", i, slopes[i], slope);
    }
    abele_engine_destroy(engine);
    free(raw);
    free(results);
    free(slopes);
}

static operand any_like(abele_graph *graph, generator *random, const abele_tensor *like, double step)
{
    assert_ok(like);
    return any_operand(graph, random, abele_tensor_type(like), -8, 8, step, abele_tensor_rank(like),
                       abele_tensor_shape(like));
}

/* ---- Pooling ---- */

static const abele_reduction poolings[] = {ABELE_REDUCE_MAX, ABELE_REDUCE_MEAN, ABELE_REDUCE_ADD};

/* Lists the elements in the window of one output. */
static size_t list_window(abele_pool how, const size_t *input, const size_t *output, size_t index,
                          size_t *places)
{
    size_t count = 1, pitch = 1;
    places[0] = 0;
    for (size_t dim = how.window_count + 2; dim-- > 2; index /= output[dim], pitch *= input[dim]) {
        const abele_pool_window *window = &how.windows[dim - 2];
        const long first = (long)(index % output[dim] * window->stride) - window->pad_lower;
        const long begin = first < 0 ? 0 : first,
                   end = first + window->size > (long)input[dim] ? (long)input[dim] : first + window->size;
        for (long at = end; at-- > begin;)
            for (size_t i = 0; i < count; i++)
                places[(size_t)(at - begin) * count + i] = places[i] + (size_t)at * pitch;
        count *= end > begin ? (size_t)(end - begin) : 0;
    }
    for (size_t i = 0; i < count; i++)
        places[i] += index * pitch;
    return count;
}

static void pool_by_loops(abele_pool how, operand x, operand gradient, double *pooled, double *spread)
{
    for (size_t o = 0; o < abele_tensor_count(gradient.tensor); o++) {
        size_t places[4096], ties = 0;
        const size_t count =
            list_window(how, abele_tensor_shape(x.tensor), abele_tensor_shape(gradient.tensor), o, places);
        const bool is_max = how.reduction == ABELE_REDUCE_MAX;
        const double divisor = how.reduction == ABELE_REDUCE_MEAN && count ? (double)count : 1;
        for (size_t i = 0; i < count; i++)
            pooled[o] = !is_max ? pooled[o] + x.values[places[i]]
                        : i     ? fmax(pooled[o], x.values[places[i]])
                                : x.values[places[i]];
        pooled[o] /= divisor;
        for (size_t i = 0; i < count; i++)
            ties += x.values[places[i]] == pooled[o];
        for (size_t i = 0; i < count; i++)
            if (!is_max || x.values[places[i]] == pooled[o])
                spread[places[i]] +=
                    gradient.values[o] / (is_max && how.shares_ties ? (double)ties : divisor);
    }
}

/* Mostly small; sometimes many channels, a row longer than a strip, a long window or the whole field. */
static abele_pool any_pool(generator *random, size_t *shape, abele_pool_window *windows)
{
    const size_t kind = random_below(random, 8), rank = kind < 2 ? 1 : random_below(random, 4);
    shape[0] = 1 + random_below(random, 2);
    shape[1] = 1 + random_below(random, kind == 1 || (kind == 2 && rank < 3) ? 80 : 4);
    for (size_t dim = 0; dim < rank; dim++) {
        abele_pool_window *window = &windows[dim];
        shape[dim + 2] = 1 + random_below(random, kind == 0 ? 5000 : kind == 1 ? 150 : 8);
        do {
            *window = (abele_pool_window){(uint32_t)(1 + random_below(random, kind < 2 ? 40 : 4)),
                                          (uint32_t)(1 + random_below(random, 4)),
                                          (int32_t)random_below(random, 5) - 1,
                                          (int32_t)random_below(random, 5) - 1};
        } while ((long)shape[dim + 2] + window->pad_lower + window->pad_upper < window->size);
        if (kind == 3)
            *window = (abele_pool_window){(uint32_t)shape[dim + 2], 1, 0, 0};
    }
    return (abele_pool){poolings[random_below(random, 3)], rank, windows, random_below(random, 2)};
}

static void check_pool(abele_graph *graph, generator *random)
{
    size_t shape[5];
    abele_pool_window windows[3];
    const abele_pool how = any_pool(random, shape, windows);
    operand x =
        any_operand(graph, random, any_floating_type(random), -6, 2, 0.25, how.window_count + 2, shape);
    x.tensor = random_below(random, 2) ? with_channels_last(graph, x) : x.tensor;
    abele_program *steps = nothing();
    const abele_tensor *y = abele_op_pool(graph, NULL, x.tensor, how, &steps);
    const operand gradient = any_like(graph, random, y, 0.25);
    const abele_tensor *back = abele_op_pool_gradient(graph, NULL, x.tensor, y, gradient.tensor, how, &steps);

    double *expected = calloc(abele_tensor_count(y) + abele_tensor_count(back), sizeof *expected);
    pool_by_loops(how, x, gradient, expected, expected + abele_tensor_count(y));
    check_numbers(graph, steps,
                  abele_tensor_concat(0, ABELE_TENSORS(abele_tensor_flatten(y), abele_tensor_flatten(back))),
                  expected, 32);
    abele_program_release(steps);
    free_operands(x, gradient);
}

static void pools_match_loops(void **state)
{
    for_seeds(120, check_pool);
}

static void pool_gradients_match_differences(void **state)
{
    generator random = {1};
    const operand x = any_operand(*state, &random, ABELE_DOUBLE, 0, 0, 1, ABELE_DIMS(1, 2, 5, 4));
    for (size_t i = 0; i < 40; i++)
        x.values[i] = (double)(i * 17 % 41);
    load_operand(*state, x);
    for (size_t kind = 0; kind < 3; kind++) {
        const abele_pool how = {poolings[kind], 2, (abele_pool_window[]){{3, 2, 1, 1}, {2, 1, -1, 1}}, false};
        abele_program *steps = nothing();
        const abele_tensor *y = abele_op_pool(*state, NULL, x.tensor, how, &steps);
        const operand weights = any_like(*state, &random, y, 1);
        const abele_tensor *back =
            abele_op_pool_gradient(*state, NULL, x.tensor, y, weights.tensor, how, &steps);
        check_differences(*state, steps, x, y, weights, back, 0.25, 1e-10);
        abele_program_release(steps);
        free_operands(weights);
    }
    free_operands(x);
}

/* ---- Norms ---- */

static void normalise_by_loops(operand x, size_t groups, const double *scale, const double *shift,
                               double *out)
{
    const size_t *shape = abele_tensor_shape(x.tensor), count = abele_tensor_count(x.tensor),
                 field = count / shape[0] / shape[1];
    const size_t statistics = groups ? shape[0] * groups : shape[1];
    const double terms = (double)count / (double)statistics;
    long double(*sums)[2] = calloc(statistics, sizeof *sums);
    for (size_t pass = 0; pass < 3; pass++)
        for (size_t i = 0; i < count; i++) {
            const size_t channel = i / field % shape[1];
            long double *own = sums[groups ? i / (count / statistics) : channel];
            const long double centred = x.values[i] - own[0] / terms;
            if (pass < 2)
                own[pass] += pass ? centred * centred : x.values[i];
            else
                out[i] = (double)(centred / sqrtl(own[1] / terms + 0.5)) * scale[channel] + shift[channel];
        }
    free(sums);
}

static void check_norm(abele_graph *graph, generator *random)
{
    const size_t kind = random_below(random, 6), members = 1 + random_below(random, kind == 0 ? 70 : 3),
                 runs = 1 + random_below(random, 3);
    const size_t shape[] = {1 + random_below(random, kind == 1 ? 200 : 3), runs * members,
                            1 + random_below(random, kind == 2 ? 3000 : 6), 1 + random_below(random, 3)};
    const size_t groups = (size_t[]){ABELE_BATCH_NORM, 1, runs, shape[1]}[random_below(random, 4)];
    const abele_type type = random_below(random, 3) ? ABELE_FLOAT : ABELE_DOUBLE;
    operand x = any_operand(graph, random, type, -16, 32, 0.125, 2 + random_below(random, 3), shape);
    x.tensor = random_below(random, 2) ? with_channels_last(graph, x) : x.tensor;
    const operand scale = any_operand(graph, random, type, -8, 8, 0.25, 1, shape + 1),
                  shift = any_like(graph, random, scale.tensor, 0.25);
    abele_program *steps = nothing();
    const abele_statistics statistics = abele_op_statistics(graph, NULL, x.tensor, groups, 0.5, &steps);
    const abele_tensor *y =
        abele_op_normalise(graph, NULL, x.tensor, statistics, scale.tensor, shift.tensor, &steps);
    double *expected = calloc(abele_tensor_count(x.tensor), sizeof *expected);
    normalise_by_loops(x, groups, scale.values, shift.values, expected);
    check_numbers(graph, steps, y, expected, 16);
    abele_program_release(steps);
    free_operands(x, scale, shift);
}

static void norms_match_loops(void **state)
{
    for_seeds(60, check_norm);
}

static void check_norm_gradients(abele_graph *graph, generator *random)
{
    const size_t groups = (size_t[]){ABELE_BATCH_NORM, 1, 2, 6}[random->state % 4],
                 rank = 2 + random->state / 4 % 2;
    const operand x = any_operand(graph, random, ABELE_DOUBLE, -16, 32, 0.125, rank, (size_t[]){3, 6, 4});
    const operand scale = any_operand(graph, random, ABELE_DOUBLE, -8, 8, 0.25, ABELE_DIMS(6));
    const operand shift = any_like(graph, random, scale.tensor, 0.25),
                  weights = any_like(graph, random, x.tensor, 0.25);
    abele_program *steps = nothing();
    const abele_statistics statistics = abele_op_statistics(graph, NULL, x.tensor, groups, 0.01, &steps);
    const abele_tensor *y =
        abele_op_normalise(graph, NULL, x.tensor, statistics, scale.tensor, shift.tensor, &steps);
    const abele_norm_gradients found =
        abele_op_norm_gradients(graph, NULL, x.tensor, statistics, scale.tensor, weights.tensor, &steps);
    check_differences(graph, steps, x, y, weights, found.input, 1e-5, 1e-6);
    check_differences(graph, steps, scale, y, weights, found.scale, 1e-5, 1e-6);
    check_differences(graph, steps, shift, y, weights, found.shift, 1e-5, 1e-6);
    abele_program_release(steps);
    free_operands(x, scale, shift, weights);
}

static void norm_gradients_match_differences(void **state)
{
    for_seeds(8, check_norm_gradients);
}

static void a_large_mean_leaves_the_variance(void **state)
{
    generator random = {1};
    const abele_type types[] = {ABELE_HALF, ABELE_FLOAT, ABELE_DOUBLE};
    for (size_t t = 0; t < 3; t++) {
        const operand x = any_operand(*state, &random, types[t], 0, 0, 1, ABELE_DIMS(4, 1, 500));
        for (size_t i = 0; i < 2000; i++)
            x.values[i] = (double[]){2000, 1e5, 1e12}[t] + (i % 2 ? 2 : -2);
        load_operand(*state, x);
        abele_program *steps = nothing();
        const abele_statistics statistics =
            abele_op_statistics(*state, NULL, x.tensor, ABELE_BATCH_NORM, 0, &steps);
        double *found = numbers_after(*state, steps, statistics.inverse_deviation);
        assert_true(found[0] == 0.5);
        free(found);
        abele_program_release(steps);
        free_operands(x);
    }
}

/* ---- Layouts ---- */

/* Each of its sums is rounded many times. */
static const abele_tensor *sums_of_every_kind(abele_graph *graph, const abele_tensor *x,
                                              abele_program **steps)
{
    const abele_pool how = {ABELE_REDUCE_ADD, 2, (abele_pool_window[]){{3, 2, 1, 1}, {5, 2, 2, 2}}, false};
    const abele_statistics statistics = abele_op_statistics(graph, NULL, x, ABELE_BATCH_NORM, 0.1, steps);
    const abele_tensor *parts[] = {
        abele_op_pool(graph, NULL, x, how, steps),
        statistics.mean,
        statistics.inverse_deviation,
        abele_op_reduce(graph, NULL, ABELE_DOUBLE, x,
                        (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0, 2, 3)}, steps),
        abele_op_reduce(graph, NULL, ABELE_DOUBLE, x,
                        (abele_reduce){ABELE_REDUCE_SQUARE_ADD, .dim_count = ABELE_DIMS(2, 3)}, steps),
        abele_op_reduce(graph, NULL, ABELE_DOUBLE, x,
                        (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(1)}, steps)};
    for (size_t i = 0; i < 6; i++)
        parts[i] = abele_tensor_flatten(parts[i]);
    return abele_tensor_concat(0, 6, parts);
}

static void check_layouts(abele_graph *graph, generator *random)
{
    static const size_t shapes[][4] = {{2, 70, 5, 9},    {3, 5, 40, 47}, {1, 2, 300, 231},
                                       {1, 333, 6, 101}, {2, 200, 3, 5}, {40, 20, 2, 3}};
    const size_t *shape = shapes[random->state % 6];
    const abele_tensor *plain = abele_graph_add_variable(graph, "x", ABELE_DOUBLE, 4, shape);
    const operand x = {plain, calloc(abele_tensor_count(plain), sizeof(double))};
    for (size_t i = 0; i < abele_tensor_count(plain); i++)
        x.values[i] = (double)random_below(random, 1000) / 7 - 70;
    assert_ok(abele_graph_map_linearly(graph, plain, NULL));
    load_operand(graph, x);
    abele_program *steps = nothing();
    const abele_tensor *first = sums_of_every_kind(graph, plain, &steps),
                       *last = sums_of_every_kind(graph, with_channels_last(graph, x), &steps);
    check_same(graph, steps, first, last);
    abele_program_release(steps);
    free_operands(x);
}

static void layouts_change_no_bits(void **state)
{
    for_seeds(6, check_layouts);
}

/* ---- Regions of interest ---- */

static const abele_tensor *add_values(abele_graph *graph, abele_type type, size_t rank, const size_t *shape,
                                      double *values)
{
    const abele_tensor *tensor = add_counting(graph, "values", type, rank, shape);
    load_operand(graph, (operand){tensor, values});
    return tensor;
}

/* The images are planes, so each bin has the value at its centre. */
static void regions_interpolate(void **state)
{
    const abele_tensor *images = add_counting(*state, "images", ABELE_HALF, ABELE_DIMS(2, 1, 8, 10));
    const abele_tensor *boxes =
        add_values(*state, ABELE_HALF, ABELE_DIMS(2, 4), (double[]){2, 4, 10, 8, 40, 2, 44, 4});
    abele_program *steps = nothing();
    const abele_tensor *samples = add_values(*state, ABELE_INT32, ABELE_DIMS(2), (double[]){1, 0});
    const abele_tensor *bins = abele_popnn_roi_align(*state, NULL, images, boxes, samples,
                                                     (abele_roi_align){1, 2, 2, 0.5, true}, &steps);
    double *found = numbers_after(*state, steps, bins);
    assert_memory_equal(found, ((double[]){106.5, 108.5, 0, 0}), 4 * sizeof *found);
    free(found);
    abele_program_release(steps);
}

static void region_gradients_match_differences(void **state)
{
    generator random = {2};
    const operand images = any_operand(*state, &random, ABELE_FLOAT, -8, 8, 0.25, ABELE_DIMS(2, 2, 4, 5));
    const abele_tensor *boxes = add_values(*state, ABELE_FLOAT, ABELE_DIMS(3, 4),
                                           (double[]){0.3, 0.6, 3.2, 2.9, -2, -1, 7, 6, 1, 1, 1.2, 1.1});
    const abele_tensor *samples = add_values(*state, ABELE_UINT32, ABELE_DIMS(3), (double[]){1, 0, 1});
    const abele_roi_align how = {2, 3, 2, 1, false};
    abele_program *steps = nothing();
    const abele_tensor *bins =
        abele_popnn_roi_align(*state, NULL, images.tensor, boxes, samples, how, &steps);
    const operand weights = any_like(*state, &random, bins, 0.25);
    const abele_tensor *back = abele_popnn_roi_align_gradient(*state, NULL, images.tensor, boxes, samples,
                                                              weights.tensor, how, &steps);
    check_differences(*state, steps, images, bins, weights, back, 1, 1e-5);
    abele_program_release(steps);
    free_operands(images, weights);
}

static void mistakes_are_named(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *x = add_counting(graph, "x", ABELE_FLOAT, ABELE_DIMS(2, 6, 4));
    abele_program *steps = nothing();
    assert_fails(abele_op_statistics(graph, NULL, x, 4, 1, &steps).mean, ABELE_ERROR_SHAPE,
                 "6 channels cannot be divided into 4");
    const abele_statistics statistics = abele_op_statistics(graph, NULL, x, 2, 1, &steps);
    assert_fails(abele_op_normalise(graph, NULL, x, statistics, x, x, &steps), ABELE_ERROR_SHAPE,
                 "the scale must have 6 elements");
    abele_program_release(steps);

    steps = nothing();
    abele_pool_window window = {5, 1, 0, 0};
    const abele_pool how = {ABELE_REDUCE_MAX, 1, &window, false};
    assert_fails(abele_op_pool(graph, NULL, x, how, &steps), ABELE_ERROR_SHAPE, "a window of 5");
    window.size = 2;
    assert_fails(abele_op_pool_gradient(graph, NULL, x, x, x, how, &steps), ABELE_ERROR_SHAPE,
                 "must be float {2, 6, 3}");

    const abele_tensor *boxes = add_counting(graph, "boxes", ABELE_FLOAT, ABELE_DIMS(3, 4)),
                       *samples = add_counting(graph, "samples", ABELE_INT32, ABELE_DIMS(3));
    const abele_tensor *bins =
        abele_popnn_roi_align(graph, NULL, abele_tensor_reshape(x, ABELE_DIMS(2, 1, 6, 4)), boxes, samples,
                              (abele_roi_align){1, 1, 1, 1, false}, &steps);
    assert_ok(abele_graph_add_host_read(graph, "bins", bins));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &steps, NULL), NULL);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "region 2 is in image 2");
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pools_match_loops),
                                       graph_test(pool_gradients_match_differences),
                                       cmocka_unit_test(norms_match_loops),
                                       cmocka_unit_test(norm_gradients_match_differences),
                                       graph_test(a_large_mean_leaves_the_variance),
                                       cmocka_unit_test(layouts_change_no_bits),
                                       graph_test(regions_interpolate),
                                       graph_test(region_gradients_match_differences),
                                       graph_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
