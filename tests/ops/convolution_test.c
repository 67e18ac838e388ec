/* The reference makes each transform in turn, on a list of where every entry came from. */
#include "ops/numbers.h"

#include "base/saturation.h"
#include "ops/layer/depthwise.h"
#include "ops/layer/depthwise_gradient.h"

enum { MOST_RANK = 3, LONGEST = 160, ZERO = -1 };

typedef struct origins {
    size_t count;
    int from[LONGEST];
} origins;

static origins transformed(size_t extent, const abele_transform *transform, bool is_output)
{
    origins list = {0};
    const size_t step = transform->step ? transform->step : 1;
    for (size_t i = 0; i < transform->pad_lower; i++)
        list.from[list.count++] = ZERO;
    for (size_t i = transform->truncate_lower; i + transform->truncate_upper < extent;
         i += is_output ? step : 1) {
        for (size_t gap = 1; !is_output && i > transform->truncate_lower && gap < step; gap++)
            list.from[list.count++] = ZERO;
        list.from[list.count++] = (int)i;
    }
    for (size_t i = 0; i < transform->pad_upper; i++)
        list.from[list.count++] = ZERO;
    const origins forward = list;
    for (size_t i = 0; transform->flip && i < list.count; i++)
        list.from[i] = forward.from[list.count - 1 - i];
    return list;
}

static uint32_t seldom_below(generator *random, size_t limit)
{
    return random_below(random, 2) ? 0 : (uint32_t)random_below(random, limit);
}

static abele_transform any_transform(generator *random, size_t extent, size_t most_padding)
{
    abele_transform transform = {.truncate_lower = seldom_below(random, extent / 3 + 1)};
    transform.truncate_upper = seldom_below(random, extent / 3 + 1);
    transform.step = seldom_below(random, 4);
    transform.pad_lower = seldom_below(random, most_padding + 1);
    transform.pad_upper = seldom_below(random, most_padding + 1);
    transform.flip = random_below(random, 3) == 0;
    return transform;
}

typedef struct problem {
    size_t rank, input_shape[2 + MOST_RANK], weight_shape[3 + MOST_RANK], output_shape[2 + MOST_RANK];
    abele_window windows[MOST_RANK];
    origins inputs[MOST_RANK], taps[MOST_RANK], outputs[MOST_RANK];
    operand input, weights;
} problem;

/* The sum over the spatial dimensions from `dim` on. The indices are row-major over those before. */
static double slide(const problem *p, const size_t *place, size_t dim, size_t input, size_t weight)
{
    if (dim == p->rank)
        return p->input.values[input] * p->weights.values[weight];
    const int position = p->outputs[dim].from[place[dim]];
    double sum = 0;
    for (size_t t = 0; position != ZERO && t < p->taps[dim].count; t++) {
        const int entry = p->inputs[dim].from[(size_t)position + t], tap = p->taps[dim].from[t];
        if (entry != ZERO && tap != ZERO)
            sum += slide(p, place, dim + 1, input * p->input_shape[2 + dim] + (size_t)entry,
                         weight * p->weight_shape[3 + dim] + (size_t)tap);
    }
    return sum;
}

static double *convolve_by_loops(const problem *p, size_t count)
{
    const size_t outs = p->weight_shape[1], ins = p->weight_shape[2];
    double *expected = calloc(count + 1, sizeof *expected);
    size_t place[2 + MOST_RANK] = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t in = 0; in < ins; in++)
            expected[i] += slide(p, place + 2, 0, place[0] * p->input_shape[1] + place[1] / outs * ins + in,
                                 place[1] * ins + in);
        for (size_t dim = 2 + p->rank; dim-- > 0 && ++place[dim] == p->output_shape[dim];)
            place[dim] = 0;
    }
    return expected;
}

/* `extents` are the batch, the groups, and the outputs and inputs of each. */
static problem any_problem(generator *random, size_t rank, size_t least, size_t most, size_t most_taps,
                           const size_t *extents)
{
    const size_t batch = extents[0], groups = extents[1], outs = extents[2], channels = extents[3];
    problem p = {
        rank, {batch, groups * channels}, {groups, outs, channels}, .output_shape = {batch, groups * outs}};
    for (size_t dim = 0; dim < rank; dim++) {
        const size_t field = p.input_shape[2 + dim] = least + random_below(random, most - least + 1);
        const size_t taps = p.weight_shape[3 + dim] = 1 + random_below(random, most_taps);
        abele_window *window = &p.windows[dim];
        window->input = any_transform(random, field, 3);
        window->weights = any_transform(random, taps, 1);
        p.inputs[dim] = transformed(field, &window->input, false);
        p.taps[dim] = transformed(taps, &window->weights, false);
        const size_t positions =
            p.inputs[dim].count < p.taps[dim].count ? 0 : p.inputs[dim].count - p.taps[dim].count + 1;
        window->output = any_transform(random, positions, 2);
        p.outputs[dim] = transformed(positions, &window->output, true);
        p.output_shape[2 + dim] = p.outputs[dim].count;
    }
    return p;
}

static problem any_small_problem(generator *random, size_t rank, size_t least, size_t most, size_t channels)
{
    size_t extents[] = {2, 2, 5, channels};
    for (size_t d = 0; d < 3; d++)
        extents[d] = 1 + random_below(random, extents[d]);
    return any_problem(random, rank, least, most, 3, extents);
}

static void check_convolution(abele_graph *graph, generator *random, problem p, abele_type type,
                              abele_type result)
{
    const size_t rank = p.rank;
    p.input = any_operand(graph, random, type, -4, 4, 0.25, 2 + rank, p.input_shape);
    p.weights = any_operand(graph, random, type, -4, 4, 0.25, 3 + rank, p.weight_shape);
    const operand old = any_operand(graph, random, result, 1, 4, 1, 2 + rank, p.output_shape);
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *output = old.tensor;
    if (random_below(random, 2))
        output =
            abele_op_convolve(graph, NULL, result, p.input.tensor, p.weights.tensor, rank, p.windows, &steps);
    else
        abele_program_add(&steps,
                          abele_op_convolve_into(output, p.input.tensor, p.weights.tensor, rank, p.windows));
    assert_ok(output);
    assert_memory_equal(abele_tensor_shape(output), p.output_shape, (2 + rank) * sizeof(size_t));
    check_numbers(graph, steps, output, convolve_by_loops(&p, abele_tensor_count(output)), 0);
    abele_program_release(steps);
    free_operands(p.input, p.weights, old);
}

static void check_small(abele_graph *graph, generator *random)
{
    const size_t rank = random_below(random, MOST_RANK + 1), channels = random_below(random, 5);
    const abele_type type = any_floating_type(random), result = any_floating_type(random);
    check_convolution(graph, random, any_small_problem(random, rank, rank == 1 ? 0 : 3, 9, channels), type,
                      result);
}

static void small_convolutions_match_loops(void **state)
{
    for_seeds(300, check_small);
}

static void check_large(abele_graph *graph, generator *random)
{
    check_convolution(graph, random, any_small_problem(random, 2, 20, 32, 24), ABELE_DOUBLE, ABELE_DOUBLE);
}

static void images_of_several_chunks_match_loops(void **state)
{
    for_seeds(3, check_large);
}

static double work_of(const problem *p)
{
    double work = (double)(p->output_shape[0] * p->output_shape[1] * p->weight_shape[2]);
    for (size_t dim = 0; dim < p->rank; dim++)
        work *= (double)(p->output_shape[2 + dim] * p->weight_shape[3 + dim]);
    return work;
}

/* Dense, grouped and depthwise layers, and those of the same three whose weights are as large as the input.
 */
static void check_layer(abele_graph *graph, generator *random)
{
    static const size_t most[][4] = {{3, 1, 200, 40}, {3, 4, 20, 20}, {3, 90, 1, 1},
                                     {100, 1, 40, 6}, {9, 3, 20, 6},  {1, 150, 1, 9}};
    const size_t kind = random_below(random, 6), rank = 1 + random_below(random, MOST_RANK),
                 longest = (size_t[]){45, 24, 7}[rank - 1];
    problem p;
    do {
        size_t extents[4];
        for (size_t d = 0; d < 4; d++)
            extents[d] = 1 + random_below(random, most[kind][d]);
        p = any_problem(random, rank, kind < 3 ? 1 : longest / 2, longest, kind < 3 ? 5 : longest, extents);
    } while (work_of(&p) < 0x1p16 || work_of(&p) > 0x1p19 ||
             (kind >= 3 && p.weight_shape[3] <= p.output_shape[2]));
    const abele_type type = random_below(random, 3) ? ABELE_FLOAT : ABELE_HALF;
    check_convolution(graph, random, p, type, random_below(random, 2) ? ABELE_FLOAT : type);
}

static void fast_layers_match_loops(void **state)
{
    for_seeds(90, check_layer);
}

/* Depthwise layers and their gradients at the weights. */
static void check_depthwise(abele_graph *graph, generator *random)
{
    const bool is_gradient = random_below(random, 2);
    const size_t groups = 2 + random_below(random, random_below(random, 5) ? 60 : 300);
    problem p;
    do {
        const size_t images = 1 + random_below(random, 8);
        p = any_problem(random, 2, 6, groups > 64 ? 9 : 20, is_gradient ? 16 : 7,
                        (size_t[]){is_gradient ? 1 : images, groups, 1, is_gradient ? images : 1});
    } while (work_of(&p) < 0x1p16 || work_of(&p) > 0x1p19 ||
             (is_gradient && p.weight_shape[3] * p.weight_shape[4] <= p.output_shape[2] * p.output_shape[3]));
    const abele_type type = random_below(random, 3) ? ABELE_HALF : ABELE_FLOAT;
    check_convolution(graph, random, p, type,
                      is_gradient || random_below(random, 3) == 0 ? ABELE_FLOAT : type);
}

static void depthwise_layers_match_loops(void **state)
{
    for_seeds(30, check_depthwise);
}

static void check_depthwise_bands(abele_graph *graph, generator *random)
{
    const size_t groups = 2 + random_below(random, 18), images = 1 + random_below(random, 2);
    problem p;
    do
        p = any_problem(random, 2, 40, 48, 48, (size_t[]){1, groups, 1, images});
    while (work_of(&p) < 0x1p16 || work_of(&p) > 0x1p21 || p.weight_shape[3] < 32 || p.weight_shape[4] < 32);
    check_convolution(graph, random, p, random_below(random, 2) ? ABELE_HALF : ABELE_FLOAT, ABELE_FLOAT);
}

static void depthwise_gradients_of_several_bands_match_loops(void **state)
{
    for_seeds(10, check_depthwise_bands);
}

/* Every thread is given as much. */
static void a_depthwise_gradient_needs_scratch_for_only_a_few_rows(void **state)
{
    const size_t side = 1024, groups = 64;
    const ab_slide slide = {.end = 3, .origin = -1, .per_output = 1, .per_tap = 1, .dilation = 1};
    const ab_layer_sizes sizes = {
        {{1, groups, 1, 3, 3, 1}, {1, groups, 8, side, side, 1}, {1, groups, 8, side, side, 1}},
        2,
        .slides = {slide, slide, ab_layer_unit_slide}};
    assert_true(ab_depthwise_gradient_fits(&sizes));
    assert_true(ab_depthwise_gradient_scratch_floats(&sizes, groups) < 16 * side * groups);
}

/* Small whole numbers, and an infinity that must reach only its own sums. Free them. */
static float *any_entries(generator *random, size_t count)
{
    float *values = calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_below(random, 5) - 2;
    values[random_below(random, count)] = INFINITY;
    return values;
}

static ab_strided stored_as(abele_type type, const size_t *shape, const float *values, size_t count)
{
    ab_strided array = ab_dense_floats(ab_alloc(count, abele_type_size(type)), shape, AB_CHANNELS_LAST);
    array.type = type;
    assert_ok(abele_type_convert(type, array.data, ABELE_FLOAT, values, count));
    return array;
}

static void assert_same_sum(float found, float expected)
{
    if (found != expected && !(isnan(found) && isnan(expected)))
        fail_msg("a sum is %g, not %g", (double)found, (double)expected);
}

/* The entry of the input that an output meets at a tap, or -1. All three are row-major. */
static ptrdiff_t entry_met(const ab_dnn_problem *p, size_t output, size_t tap)
{
    size_t entry = 0, pitch = 1;
    for (size_t d = AB_MOST_FIELDS; d-- > 0; pitch *= p->axes[d].inputs) {
        const struct ab_dnn_axis *axis = &p->axes[d];
        const ptrdiff_t place =
            (ptrdiff_t)(output % axis->outputs * axis->stride + tap % axis->taps * axis->dilation) -
            (ptrdiff_t)axis->pad_lower;
        if (place < 0 || place >= (ptrdiff_t)axis->inputs)
            return -1;
        entry += (size_t)place * pitch;
        output /= axis->outputs;
        tap /= axis->taps;
    }
    return (ptrdiff_t)(output * pitch + entry);
}

static void check_depthwise_loops(generator *random, const ab_depthwise_loops *loops)
{
    const size_t groups = AB_FEWEST_GROUPS + random_below(random, 24),
                 width = ab_round_up(groups, AB_FEWEST_GROUPS);
    ab_dnn_problem p = {1 + random_below(random, 2), groups, 1, 1,
                        .rank = 1 + random_below(random, AB_MOST_FIELDS)};
    size_t in[AB_LAYER_RANK] = {p.images, groups, 1}, out[AB_LAYER_RANK] = {p.images, groups, 1}, taps = 1;
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        struct ab_dnn_axis *axis = &p.axes[d];
        *axis = (struct ab_dnn_axis){1, 1, 1, 1, .dilation = 1};
        if (d < p.rank) {
            axis->taps = d + 1 < p.rank ? 1 + random_below(random, 2)
                                        : (size_t[]){1, 2, 3, 3, 3, 5, 7}[random_below(random, 7)];
            axis->outputs = 1 + random_below(random, d + 1 < p.rank ? 2 : 26);
            axis->stride += seldom_below(random, 3);
            axis->dilation += !random_below(random, 6);
            axis->pad_lower =
                random_below(random, 2) ? axis->taps / 2 : (size_t)((ptrdiff_t)random_below(random, 7) - 2);
            axis->inputs =
                random_below(random, 3) ? axis->outputs * axis->stride : 1 + random_below(random, 30);
        }
        in[AB_FIELD + d] = axis->inputs;
        out[AB_FIELD + d] = axis->outputs;
        taps *= axis->taps;
    }
    const size_t inputs = p.images * ab_field_places(in) * groups,
                 outputs = p.images * ab_field_places(out) * groups;
    float *x = any_entries(random, inputs), *gradient = any_entries(random, outputs),
          *weights = any_entries(random, taps * groups), *sums = calloc(taps * width, sizeof *sums),
          *expected = calloc(outputs + taps * groups, sizeof *expected), *expected_sums = expected + outputs;
    for (size_t t = 0; t < taps; t++) /* so that the last group overflows a half */
        weights[t * groups + groups - 1] *= 0x1p15F;
    for (size_t o = 0; o < p.images * ab_field_places(out); o++)
        for (size_t t = 0; t < taps; t++) {
            const ptrdiff_t entry = entry_met(&p, o, t);
            for (size_t g = 0; entry >= 0 && g < groups; g++) {
                expected[o * groups + g] += x[(size_t)entry * groups + g] * weights[t * groups + g];
                expected_sums[t * groups + g] += x[(size_t)entry * groups + g] * gradient[o * groups + g];
            }
        }

    const abele_type type = loops->takes_halves && random_below(random, 2) ? ABELE_HALF : ABELE_FLOAT,
                     result = loops->takes_halves && random_below(random, 2) ? ABELE_HALF : ABELE_FLOAT;
    const ab_strided input = stored_as(type, in, x, inputs),
                     factors = stored_as(type, out, gradient, outputs),
                     output = stored_as(result, out, gradient, outputs);
    ab_thread_saturates = random_below(random, 2);
    loops->convolve(&p, &output, &input, weights);
    for (size_t i = 0; result == ABELE_HALF && i < outputs; i++)
        if (isfinite(expected[i]) && fabsf(expected[i]) > AB_HALF_MAX)
            expected[i] = copysignf(ab_thread_saturates ? AB_HALF_MAX : INFINITY, expected[i]);
    ab_thread_saturates = false;
    loops->correlate(&p, &factors, &input, sums, random_below(random, 3));
    assert_ok(abele_type_convert(ABELE_FLOAT, gradient, result, output.data, outputs));
    for (size_t i = 0; i < outputs; i++)
        assert_same_sum(gradient[i], expected[i]);
    for (size_t t = 0; t < taps; t++)
        for (size_t g = 0; g < groups; g++)
            assert_same_sum(sums[t * width + g + (g < width - AB_FEWEST_GROUPS ? 0 : width - groups)],
                            expected_sums[t * groups + g]);
    void *owned[] = {x, gradient, weights, sums, expected, input.data, factors.data, output.data};
    for (size_t i = 0; i < AB_COUNT_OF(owned); i++)
        free(owned[i]);
}

static void depthwise_loops_of_each_instruction_set_match_plain_ones(void **state)
{
    for (const ab_primitives *const *set = ab_primitive_sets(); *set; set++)
        for (size_t seed = 0; seed < seed_count(400); seed++)
            check_depthwise_loops(&(generator){seed}, ab_depthwise_loops_for(*set));
}

/* The loss is the sum of the outputs, each weighted by `gradient`. */
static double loss_of(const problem *p, operand gradient)
{
    const size_t count = abele_tensor_count(gradient.tensor);
    double loss = 0, *outputs = convolve_by_loops(p, count);
    for (size_t i = 0; i < count; i++)
        loss += outputs[i] * gradient.values[i];
    free(outputs);
    return loss;
}

/* They are exact, as the loss is linear in either operand. */
static double *finite_differences(const problem *p, operand gradient, operand varied)
{
    const size_t count = abele_tensor_count(varied.tensor);
    double *differences = calloc(count + 1, sizeof *differences);
    const double loss = loss_of(p, gradient);
    for (size_t i = 0; i < count; i++) {
        varied.values[i] += 1;
        differences[i] = loss_of(p, gradient) - loss;
        varied.values[i] -= 1;
    }
    return differences;
}

static void check_gradients(abele_graph *graph, generator *random)
{
    const size_t rank = random_below(random, 3), kind = random_below(random, 3);
    problem p = any_small_problem(random, rank, 2, 6, 1 + random_below(random, 2));
    const abele_type type = any_floating_type(random);
    p.input = any_operand(graph, random, type, -4, 4, 0.25, 2 + rank, p.input_shape);
    p.weights = any_operand(graph, random, type, -4, 4, 0.25, 3 + rank, p.weight_shape);
    const operand gradient = any_operand(graph, random, type, -4, 4, 0.25, 2 + rank, p.output_shape),
                  varied = kind == 0 ? p.input : p.weights;
    double *expected = finite_differences(&p, gradient, varied);
    for (size_t i = 0; kind == 2 && i < abele_tensor_count(varied.tensor); i++)
        expected[i] = varied.values[i] - expected[i] / 2;
    abele_program *step =
        kind == 0   ? abele_op_convolve_input_gradient(varied.tensor, gradient.tensor, p.weights.tensor, rank,
                                                       p.windows)
        : kind == 1 ? abele_op_convolve_weight_gradient(varied.tensor, gradient.tensor, p.input.tensor, rank,
                                                        p.windows)
                    : abele_op_convolve_weight_update(varied.tensor, ABELE_NUMBER(-0.5), gradient.tensor,
                                                      p.input.tensor, rank, p.windows);
    check_numbers(graph, step, varied.tensor, expected, 0);
    abele_program_release(step);
    free_operands(p.input, p.weights, gradient);
}

static void gradients_match_finite_differences(void **state)
{
    for_seeds(150, check_gradients);
}

static void integers_wrap(void **state)
{
    const abele_tensor *image = add_counting(*state, "image", ABELE_INT32, ABELE_DIMS(1, 1, 4));
    const abele_tensor *filter = add_counting(*state, "filter", ABELE_INT32, ABELE_DIMS(1, 1, 1, 2));
    assert_ok(
        abele_graph_set_initial(*state, filter, (abele_values){ABELE_INT32, 2, (int32_t[]){-3, INT32_MAX}}));
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *output = abele_op_convolve(*state, NULL, ABELE_INT32, image, filter, 0, NULL, &steps);
    assert_leaves(*state, steps, output, INT32_MAX, -5, INT32_MAX - 8);
}

static void mismatches_name_both_operands(void **state)
{
    const abele_tensor *image = add_counting(*state, "image", ABELE_FLOAT, ABELE_DIMS(1, 2, 5));
    const abele_tensor *filter = add_counting(*state, "filter", ABELE_FLOAT, ABELE_DIMS(1, 4, 2, 3));
    const abele_tensor *halves = add_counting(*state, "halves", ABELE_HALF, ABELE_DIMS(1, 4, 2, 3));
    assert_fails(abele_op_convolve_into(image, image, filter, 0, NULL), ABELE_ERROR_SHAPE, "gives {1, 4, 3}");
    assert_fails(abele_op_convolve_into(image, image, halves, 0, NULL), ABELE_ERROR_TYPE, "convolution",
                 "'image'", "'halves'");
    assert_fails(abele_op_convolve_into(image, abele_tensor_slice(image, 1, 0, 1), filter, 0, NULL),
                 ABELE_ERROR_SHAPE, "'image'", "'filter'", "1 channels");
    assert_fails(abele_op_convolve_into(image, image, image, 0, NULL), ABELE_ERROR_SHAPE, "{groups,");
    assert_fails(abele_op_convolve_into(image, image, filter, 1, &(abele_window){.input.truncate_lower = 6}),
                 ABELE_ERROR_SHAPE, "dimension 0", "truncate 6 and 0");
    assert_fails(abele_op_convolve_into(image, image, filter, 1, &(abele_window){.weights.step = UINT32_MAX}),
                 ABELE_ERROR_OVERFLOW, "limit");
}

static void the_kernel_refuses_a_rule_that_could_overflow(void **state)
{
    const abele_operand operands[] = {
        {add_counting(*state, "out", ABELE_FLOAT, ABELE_DIMS(1, 1, 3)), ABELE_OPERAND_WRITE},
        {add_counting(*state, "in", ABELE_FLOAT, ABELE_DIMS(1, 1, 5)), ABELE_OPERAND_READ},
        {add_counting(*state, "taps", ABELE_FLOAT, ABELE_DIMS(1, 1, 1, 3)), ABELE_OPERAND_READ}};
    for (size_t damaged = 0; damaged <= 6; damaged++) {
        int64_t slide[7] = {0, 3, 0, 1, 1, 1};
        slide[damaged] = INT64_MIN;
        abele_program *step =
            abele_program_kernel("abele.convolution", 3, operands, slide, 6 * sizeof *slide);
        if (damaged < 6)
            assert_fails(step, ABELE_ERROR_ARGUMENT, "abele.convolution");
        else
            assert_ok(step);
        abele_program_release(step);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_convolutions_match_loops),
        cmocka_unit_test(images_of_several_chunks_match_loops),
        cmocka_unit_test(fast_layers_match_loops),
        cmocka_unit_test(depthwise_layers_match_loops),
        cmocka_unit_test(depthwise_gradients_of_several_bands_match_loops),
        cmocka_unit_test(a_depthwise_gradient_needs_scratch_for_only_a_few_rows),
        cmocka_unit_test(depthwise_loops_of_each_instruction_set_match_plain_ones),
        cmocka_unit_test(gradients_match_finite_differences),
        graph_test(integers_wrap),
        graph_test(mismatches_name_both_operands),
        graph_test(the_kernel_refuses_a_rule_that_could_overflow)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
