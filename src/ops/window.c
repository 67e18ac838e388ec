/* See window.h. */
#include "ops/window.h"

#include "ops/common.h"

static int64_t step_of(const abele_transform *transform)
{
    return AB_MAX(transform->step, 1);
}

static bool transformed_extent(const char *what, const abele_transform *transform, bool is_output,
                               size_t extent, size_t *result)
{
    const size_t dropped = (size_t)transform->truncate_lower + transform->truncate_upper;
    if (dropped > extent)
        return ab_fail(ABELE_ERROR_SHAPE, "cannot truncate %u and %u entries from the %zu of the %s",
                       transform->truncate_lower, transform->truncate_upper, extent, what);
    const size_t kept = AB_MIN(extent, AB_MAX_FIELD) - AB_MIN(dropped, AB_MAX_FIELD);
    const size_t step = (size_t)step_of(transform);
    const size_t stepped = is_output ? ab_divide_up(kept, step) : kept == 0 ? 0 : (kept - 1) * step + 1;
    *result = transform->pad_lower + stepped + transform->pad_upper;
    return (extent < AB_MAX_FIELD && *result < AB_MAX_FIELD) ||
           ab_fail(ABELE_ERROR_OVERFLOW, "the %s has %zu entries, and %zu once transformed; the limit is %zu",
                   what, extent, *result, AB_MAX_FIELD - 1);
}

bool abele_window_measure(const abele_window *window, size_t input, size_t weights,
                          abele_window_extents *extents)
{
    abele_window_extents found;
    if (!ab_given(window) || !ab_given(extents) ||
        !transformed_extent("input", &window->input, false, input, &found.input) ||
        !transformed_extent("weights", &window->weights, false, weights, &found.weights))
        return false;
    found.positions = found.input < found.weights ? 0 : found.input - found.weights + 1;
    if (!transformed_extent("output", &window->output, true, found.positions, &found.output))
        return false;
    *extents = found;
    return true;
}

bool abele_poplin_window_measure(const abele_window *window, size_t input, size_t weights,
                                 abele_window_extents *extents)
{
    if (!abele_window_measure(window, input, weights, extents))
        return false;
    if (window->input.step == 0 || window->weights.step == 0 || window->output.step == 0)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the dilations %u and %u and the stride %u must all be at least 1", window->input.step,
                       window->weights.step, window->output.step);
    return (extents->weights > 0 && extents->weights <= extents->input) ||
           ab_fail(ABELE_ERROR_SHAPE,
                   "once transformed, the weights have %zu entries, but must have from 1 to the input's %zu",
                   extents->weights, extents->input);
}

ab_slide ab_slide_of(const abele_window *window, const abele_window_extents *extents)
{
    const abele_transform *input = &window->input, *weights = &window->weights, *output = &window->output;
    const int64_t outputs = (int64_t)extents->output;

    /* Where the weights stand for the first output that is not padding, and how far they move for the next.
     */
    ab_slide slide = {.begin = output->flip ? output->pad_upper : output->pad_lower,
                      .end = outputs - (output->flip ? output->pad_lower : output->pad_upper),
                      .origin = output->truncate_lower,
                      .dilation = step_of(input)};
    slide.per_output = slide.end - slide.begin > 1 ? step_of(output) : 1;
    if (output->flip) {
        slide.origin += (slide.end - slide.begin - 1) * slide.per_output;
        slide.per_output = -slide.per_output;
    }

    /* Where each tap stands among the transformed weights. */
    slide.origin += weights->flip ? (int64_t)extents->weights - 1 - weights->pad_lower : weights->pad_lower;
    slide.per_tap = weights->flip ? -step_of(weights) : step_of(weights);

    /* The sum is a place in the transformed input; undo the flip and the padding. */
    if (input->flip) {
        slide.origin = (int64_t)extents->input - 1 - slide.origin;
        slide.per_output = -slide.per_output;
        slide.per_tap = -slide.per_tap;
    }
    slide.origin -= input->pad_lower;
    return slide;
}

bool ab_slide_is_sound(const ab_slide *slide, size_t taps, size_t outputs)
{
    const int64_t most = (int64_t)AB_MAX_FIELD, reach = (int64_t)1 << 40;
    const int64_t most_per_tap = reach / (int64_t)AB_MAX(taps, 1);
    return outputs < AB_MAX_FIELD && 0 <= slide->begin && slide->begin <= slide->end &&
           slide->end <= (int64_t)outputs && slide->dilation > 0 && -reach <= slide->origin &&
           slide->origin <= reach && -most <= slide->per_output && slide->per_output <= most &&
           slide->per_output != 0 && -most_per_tap <= slide->per_tap && slide->per_tap <= most_per_tap;
}

abele_span ab_slide_sources(const ab_slide *slide, size_t inputs, size_t taps, size_t begin, size_t end)
{
    const int64_t first = AB_MAX((int64_t)begin, slide->begin), last = AB_MIN((int64_t)end, slide->end) - 1;
    if (first > last || taps == 0)
        return (abele_span){0};
    const int64_t corner = slide->origin + (first - slide->begin) * slide->per_output,
                  across_outputs = (last - first) * slide->per_output,
                  across_taps = (int64_t)(taps - 1) * slide->per_tap;
    const int64_t least = corner + AB_MIN(across_outputs, 0) + AB_MIN(across_taps, 0),
                  most = corner + AB_MAX(across_outputs, 0) + AB_MAX(across_taps, 0);
    const size_t stop = most < 0 ? 0 : AB_MIN((size_t)(most / slide->dilation) + 1, inputs);
    return (abele_span){.begin = AB_MIN((size_t)(AB_MAX(least, 0) / slide->dilation), stop), .end = stop};
}
