/* See depthwise_gradient.h. The correlation is turned back into the layer whose gradient it is: its positions
 * are that layer's taps, and its weights are the gradient at that layer's outputs. */
#include "ops/layer/depthwise_gradient.h"

#include "ops/layer/depthwise.h"

#include <string.h>

/* In one channel of both operands, which may have to be gathered. */
enum { MOST_PLACES = 1 << 22 };

/* One channel of an operand, with the zeros that dilate the input. */
static void spread_shape(const ab_layer_sizes *sizes, size_t operand, size_t groups, size_t *shape)
{
    memcpy(shape, (size_t[]){1, AB_MAX(groups, AB_FEWEST_GROUPS), 1}, AB_FIELD * sizeof *shape);
    for (size_t d = 0; d < AB_MOST_FIELDS; d++)
        shape[AB_FIELD + d] = (sizes->shapes[operand][AB_FIELD + d] - 1) *
                                  (operand == AB_INPUT ? (size_t)sizes->slides[d].dilation : 1) +
                              1;
}

bool ab_depthwise_gradient_fits(const ab_layer_sizes *sizes)
{
    const size_t *output = sizes->shapes[AB_OUTPUT];
    size_t input[AB_LAYER_RANK];
    spread_shape(sizes, AB_INPUT, 1, input);
    return output[AB_IMAGE] == 1 && output[AB_CHANNEL] == 1 && output[AB_GROUP] > 1 &&
           ab_field_places(output) <= AB_MOST_DEPTHWISE_TAPS &&
           (double)input[AB_FIELD] * (double)input[AB_FIELD + 1] * (double)input[AB_FIELD + 2] +
                   (double)ab_field_places(sizes->shapes[AB_WEIGHTS]) <=
               (double)MOST_PLACES;
}

/* The scratch memory holds as many floats for each operand in turn. */
static size_t floats_for(const ab_layer_sizes *sizes, size_t operand, size_t groups)
{
    size_t shape[AB_LAYER_RANK];
    spread_shape(sizes, operand, groups, shape);
    return ab_field_places(shape) * ab_round_up(groups, AB_FEWEST_GROUPS);
}

size_t ab_depthwise_gradient_scratch_floats(const ab_layer_sizes *sizes, size_t groups)
{
    return floats_for(sizes, AB_OUTPUT, groups) + floats_for(sizes, AB_INPUT, groups) +
           floats_for(sizes, AB_WEIGHTS, groups);
}

/* Its taps are the positions that are not padding. */
static ab_dnn_problem problem_of(const ab_layer_sizes *sizes, size_t groups)
{
    size_t input[AB_LAYER_RANK];
    spread_shape(sizes, AB_INPUT, groups, input);
    ab_dnn_problem problem = {1, input[AB_GROUP], 1, 1, .rank = sizes->rank};
    for (size_t d = 0; d < AB_MOST_FIELDS; d++) {
        const ab_slide *slide = &sizes->slides[d];
        const size_t outputs = sizes->shapes[AB_WEIGHTS][AB_FIELD + d];
        const int64_t start = slide->origin + AB_MIN(slide->per_tap, 0) * (int64_t)(outputs - 1);
        problem.axes[d] = (struct ab_dnn_axis){
            input[AB_FIELD + d],          (size_t)(slide->end - slide->begin), outputs,
            (size_t)labs(slide->per_tap), (size_t)slide->per_output,           .pad_lower = (size_t)-start};
    }
    return problem;
}

/* One channel, or several if it is where it lies, as the images of that problem. */
static ab_strided images_of(const ab_layer_sizes *sizes, const ab_strided *array, size_t operand,
                            size_t groups, size_t channel, float *gathered)
{
    ab_strided found = *array;
    ab_strided_skip(&found, AB_CHANNEL, (ptrdiff_t)channel);
    if (gathered) {
        size_t shape[AB_LAYER_RANK];
        spread_shape(sizes, operand, groups, shape);
        const ab_strided dense = ab_dense_floats(gathered, shape, AB_IMAGES_LAST);
        ab_strided entries = dense;
        for (size_t d = 0; operand == AB_INPUT && d < AB_MOST_FIELDS; d++)
            entries.strides[AB_FIELD + d] *= sizes->slides[d].dilation;
        shape[AB_GROUP] = groups;
        memcpy(shape + AB_FIELD, sizes->shapes[operand] + AB_FIELD, AB_MOST_FIELDS * sizeof *shape);
        ab_transfer(AB_LAYER_RANK, shape, &entries, &found);
        found = dense;
    }
    found.strides[AB_IMAGE] = found.strides[AB_CHANNEL];
    for (size_t d = 0; operand == AB_WEIGHTS && d < AB_MOST_FIELDS; d++)
        if (sizes->slides[d].per_tap < 0) {
            ab_strided_skip(&found, AB_FIELD + d, (ptrdiff_t)sizes->shapes[operand][AB_FIELD + d] - 1);
            found.strides[AB_FIELD + d] *= -1;
        }
    return found;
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
    const size_t sum_floats = floats_for(sizes, AB_OUTPUT, groups);
    float *inputs = gathers ? scratch + sum_floats : NULL,
          *factors = gathers ? inputs + floats_for(sizes, AB_INPUT, groups) : NULL;
    memset(scratch, 0,
           (has_zeros ? ab_depthwise_gradient_scratch_floats(sizes, groups) : sum_floats) * sizeof *scratch);
    problem.images = gathers ? 1 : channels.end - channels.begin;
    for (size_t channel = channels.begin; channel < channels.end; channel += problem.images) {
        const ab_strided input = images_of(sizes, &arrays[AB_INPUT], AB_INPUT, groups, channel, inputs),
                         output = images_of(sizes, &arrays[AB_WEIGHTS], AB_WEIGHTS, groups, channel, factors);
        ab_best_depthwise_loops()->correlate(&problem, &output, &input, scratch,
                                             gathers ? 0 : rows_ahead_for(sizes, arrays[AB_INPUT].type));
    }
    place_sums(sizes, &problem, groups, scratch, sums);
}
