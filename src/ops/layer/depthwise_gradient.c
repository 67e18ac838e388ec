/* See depthwise_gradient.h. The correlation is turned back into the layer whose gradient it is: its positions
 * are that layer's taps, and its weights are the gradient at that layer's outputs.
 *
 * Operands that the loops cannot use where they lie are gathered a band of rows at a time, since every thread
 * is given the scratch memory. Each sum takes its terms in order, so bands change no bit. */
#include "ops/layer/depthwise_gradient.h"

#include "ops/layer/depthwise.h"

#include <string.h>

/* Places in a band of both operands. A band has more than the usual if its fewest rows need them. */
enum { USUAL_PLACES = 1 << 11, MOST_PLACES = 1 << 18, FEWEST_ROWS = 2 };

/* With the zeros that dilate the input. */
static size_t spread_extent(const ab_layer_sizes *sizes, size_t operand, size_t dim)
{
    const size_t dilation = operand == AB_INPUT ? (size_t)sizes->slides[dim].dilation : 1;
    return (sizes->shapes[operand][AB_FIELD + dim] - 1) * dilation + 1;
}

static double places_in_row(const ab_layer_sizes *sizes, size_t operand)
{
    return (double)spread_extent(sizes, operand, 1) * (double)spread_extent(sizes, operand, 2);
}

/* Of the weights. */
static size_t rows_in_band(const ab_layer_sizes *sizes)
{
    const double places = places_in_row(sizes, AB_WEIGHTS) +
                          places_in_row(sizes, AB_INPUT) * (double)labs(sizes->slides[0].per_tap);
    return AB_MAX((size_t)((double)USUAL_PLACES / places), FEWEST_ROWS);
}

/* The most that a band has. That of the input begins and ends at a row that is not all zeros. */
static double places_in_band(const ab_layer_sizes *sizes, size_t operand)
{
    const ab_slide *slide = sizes->slides;
    size_t rows = rows_in_band(sizes);
    if (operand == AB_INPUT)
        rows = (rows - 1) * (size_t)labs(slide->per_tap) +
               (sizes->shapes[AB_OUTPUT][AB_FIELD] - 1) * (size_t)slide->per_output +
               2 * (size_t)slide->dilation - 1;
    return (double)AB_MIN(rows, spread_extent(sizes, operand, 0)) * places_in_row(sizes, operand);
}

bool ab_depthwise_gradient_fits(const ab_layer_sizes *sizes)
{
    const size_t *output = sizes->shapes[AB_OUTPUT];
    return output[AB_IMAGE] == 1 && output[AB_CHANNEL] == 1 && output[AB_GROUP] > 1 &&
           ab_field_places(output) <= AB_MOST_DEPTHWISE_TAPS &&
           places_in_band(sizes, AB_INPUT) + places_in_band(sizes, AB_WEIGHTS) <= (double)MOST_PLACES;
}

/* The scratch memory holds the sums, a band of the input and a band of the weights. */
static size_t floats_for(const ab_layer_sizes *sizes, size_t operand, size_t groups)
{
    const size_t places = operand == AB_OUTPUT ? ab_field_places(sizes->shapes[AB_OUTPUT])
                                               : (size_t)places_in_band(sizes, operand);
    return places * ab_round_up(groups, AB_FEWEST_GROUPS);
}

size_t ab_depthwise_gradient_scratch_floats(const ab_layer_sizes *sizes, size_t groups)
{
    return floats_for(sizes, AB_OUTPUT, groups) + floats_for(sizes, AB_INPUT, groups) +
           floats_for(sizes, AB_WEIGHTS, groups);
}

/* Its taps are the positions that are not padding. */
static ab_dnn_problem problem_of(const ab_layer_sizes *sizes, size_t groups)
{
    ab_dnn_problem problem = {1, AB_MAX(groups, AB_FEWEST_GROUPS), 1, 1, .rank = sizes->rank};
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        const ab_slide *slide = &sizes->slides[d];
        const size_t outputs = sizes->shapes[AB_WEIGHTS][AB_FIELD + d];
        const int64_t start = slide->origin + AB_MIN(slide->per_tap, 0) * (int64_t)(outputs - 1);
        problem.axes[d] = (struct ab_dnn_axis){spread_extent(sizes, AB_INPUT, d),
                                               (size_t)(slide->end - slide->begin),
                                               outputs,
                                               (size_t)labs(slide->per_tap),
                                               (size_t)slide->per_output,
                                               .pad_lower = (size_t)-start};
    }
    return problem;
}

/* The channels from one on, as the images of that problem. */
static ab_strided images_of(const ab_layer_sizes *sizes, const ab_strided *arrays, size_t operand,
                            size_t channel)
{
    ab_strided found = arrays[operand];
    ab_strided_skip(&found, AB_CHANNEL, (ptrdiff_t)channel);
    found.strides[AB_IMAGE] = found.strides[AB_CHANNEL];
    for (size_t d = 0; operand == AB_WEIGHTS && d < AB_MOST_FIELDS; d++)
        if (sizes->slides[d].per_tap < 0) {
            ab_strided_skip(&found, AB_FIELD + d, (ptrdiff_t)sizes->shapes[operand][AB_FIELD + d] - 1);
            found.strides[AB_FIELD + d] *= -1;
        }
    return found;
}

/* Copies some rows of the first image to `room`. Its zeros are in the same places for every band. */
static ab_strided gather(const ab_layer_sizes *sizes, size_t operand, ab_strided image, size_t groups,
                         abele_span rows, float *room)
{
    size_t shape[AB_LAYER_RANK] = {1, AB_MAX(groups, AB_FEWEST_GROUPS), 1};
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        shape[AB_FIELD + d] = spread_extent(sizes, operand, d);
    const ab_strided dense = ab_dense_floats(room, shape, AB_IMAGES_LAST);
    ab_strided entries = dense;
    for (size_t d = 0; operand == AB_INPUT && d < AB_MOST_FIELDS; d++)
        entries.strides[AB_FIELD + d] *= sizes->slides[d].dilation;
    memcpy(shape + AB_FIELD, sizes->shapes[operand] + AB_FIELD, AB_MOST_FIELDS * sizeof *shape);
    shape[AB_GROUP] = groups;
    shape[AB_FIELD] = rows.end - rows.begin;
    ab_strided_skip(&image, AB_FIELD, (ptrdiff_t)rows.begin);
    ab_transfer(AB_LAYER_RANK, shape, &entries, &image);
    return dense;
}

/* Adds the terms of one channel to the sums, which begin the scratch memory. */
static void add_by_bands(const ab_layer_sizes *sizes, const ab_strided *arrays, size_t groups, size_t channel,
                         float *scratch)
{
    ab_dnn_problem band = problem_of(sizes, groups);
    const struct ab_dnn_axis whole = band.axes[0];
    const size_t most = rows_in_band(sizes), dilation = (size_t)sizes->slides[0].dilation;
    const ab_strided all_inputs = images_of(sizes, arrays, AB_INPUT, channel),
                     all_factors = images_of(sizes, arrays, AB_WEIGHTS, channel);
    float *inputs = scratch + floats_for(sizes, AB_OUTPUT, groups),
          *factors = inputs + floats_for(sizes, AB_INPUT, groups);
    for (size_t first = 0; whole.taps > 0 && first < whole.outputs; first += most) {
        const size_t count = AB_MIN(most, whole.outputs - first),
                     reach = (count - 1) * whole.stride + (whole.taps - 1) * whole.dilation;
        const ptrdiff_t start = (ptrdiff_t)(first * whole.stride - whole.pad_lower), top = AB_MAX(start, 0),
                        bottom = AB_MIN(start + (ptrdiff_t)reach, (ptrdiff_t)whole.inputs - 1);
        if (top > bottom)
            continue;
        const abele_span rows = {.begin = (size_t)top / dilation,
                                 .end = ab_divide_up((size_t)bottom, dilation) + 1};
        band.axes[0].inputs = (rows.end - rows.begin - 1) * dilation + 1;
        band.axes[0].outputs = count;
        band.axes[0].pad_lower = rows.begin * dilation - (size_t)start;
        const ab_strided input = gather(sizes, AB_INPUT, all_inputs, groups, rows, inputs),
                         output = gather(sizes, AB_WEIGHTS, all_factors, groups,
                                         (abele_span){.begin = first, .end = first + count}, factors);
        ab_best_depthwise_loops()->correlate(&band, &output, &input, scratch, 0);
    }
}

/* From the form that ab_depthwise_loops gives them. */
static void place_sums(const ab_layer_sizes *sizes, const ab_dnn_problem *problem, size_t groups, float *made,
                       float *sums)
{
    const size_t width = ab_round_up(groups, AB_FEWEST_GROUPS), whole = groups - groups % AB_FEWEST_GROUPS;
    size_t shape[AB_LAYER_RANK] = {1, groups, 1}, present[AB_LAYER_RANK] = {1, width, 1};
    memcpy(shape + AB_FIELD, sizes->shapes[AB_OUTPUT] + AB_FIELD, AB_MOST_FIELDS * sizeof *shape);
    ab_strided to = ab_dense_floats(sums, shape, AB_IMAGES_LAST);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        present[AB_FIELD + d] = problem->axes[d].taps;
        ab_strided_skip(&to, AB_FIELD + d, sizes->slides[d].begin);
    }
    const size_t taps = ab_field_places(present);
    if (taps < ab_field_places(shape))
        memset(sums, 0, ab_field_places(shape) * groups * sizeof *sums);
    for (float *tail = made + whole; whole > 0 && whole < groups && tail < made + taps * width; tail += width)
        memmove(tail, tail + (width - groups), (groups - whole) * sizeof *tail);
    const ab_strided from = ab_dense_floats(made, present, AB_IMAGES_LAST);
    present[AB_GROUP] = groups;
    ab_transfer(AB_LAYER_RANK, present, &to, &from);
}

/* The CPU does not foresee the loops' many short runs. Prefetching doubles their speed from memory, but slows
 * them if the operands are in a cache. */
static size_t rows_ahead_for(const ab_layer_sizes *sizes, abele_type type)
{
    enum { MOST_CACHED_BYTES = 1 << 24 };
    const size_t *input = sizes->shapes[AB_INPUT],
                 places = ab_field_places(input) + ab_field_places(sizes->shapes[AB_WEIGHTS]);
    return places * input[AB_CHANNEL] * input[AB_GROUP] * abele_type_size(type) > MOST_CACHED_BYTES ? 2 : 0;
}

void ab_depthwise_gradient_sum(const ab_layer_sizes *sizes, const ab_strided *arrays, size_t groups,
                               abele_span channels, float *sums, float *scratch)
{
    ab_dnn_problem problem = problem_of(sizes, groups);
    const bool has_zeros =
                   groups < problem.groups ||
                   memcmp(sizes->shapes[AB_INPUT] + AB_FIELD,
                          (size_t[]){problem.axes[0].inputs, problem.axes[1].inputs, problem.axes[2].inputs},
                          AB_MOST_FIELDS * sizeof(size_t)) != 0,
               gathers = has_zeros || arrays[AB_INPUT].type != arrays[AB_WEIGHTS].type ||
                         !ab_depthwise_takes(&arrays[AB_INPUT]) || !ab_depthwise_takes(&arrays[AB_WEIGHTS]);
    const size_t cleared = has_zeros ? ab_depthwise_gradient_scratch_floats(sizes, groups)
                                     : floats_for(sizes, AB_OUTPUT, groups);
    memset(scratch, 0, cleared * sizeof *scratch);
    if (gathers) {
        for (size_t channel = channels.begin; channel < channels.end; channel++)
            add_by_bands(sizes, arrays, groups, channel, scratch);
    } else {
        const ab_strided input = images_of(sizes, arrays, AB_INPUT, channels.begin),
                         output = images_of(sizes, arrays, AB_WEIGHTS, channels.begin);
        problem.images = channels.end - channels.begin;
        ab_best_depthwise_loops()->correlate(&problem, &output, &input, scratch,
                                             rows_ahead_for(sizes, input.type));
    }
    place_sums(sizes, &problem, groups, scratch, sums);
}
