/* The convolutions that give a convolution's gradients, as PopLibs describes them. */
#include "ops/poplin/params.h"
#include "ops/window.h"

bool abele_poplin_params_to_gradient(abele_poplin_params *params)
{
    if (!abele_poplin_params_canonicalise(params))
        return false;
    const abele_poplin_params forward = *params;
    params->inputs = forward.outputs;
    params->outputs = forward.inputs;
    for (size_t dim = 0; dim < forward.rank; dim++) {
        const abele_window *was = &forward.windows[dim];
        const abele_window_extents extents = ab_poplin_extents(&forward, dim);
        abele_window *window = &params->windows[dim];
        params->field[dim] = extents.output;

        /* The weights may hang over each end by all but one entry. */
        window->input = ab_transform_undone(was->output, was->input.flip);
        window->input.pad_lower += (uint32_t)extents.weights - 1;
        window->input.pad_upper += (uint32_t)extents.weights - 1;
        window->weights = ab_transform_mirrored(was->weights, was->weights.flip != was->input.flip);
        window->output = ab_transform_undone(was->input, false);
    }
    return abele_poplin_params_canonicalise(params);
}

bool abele_poplin_params_to_weight_update(abele_poplin_params *params)
{
    if (!abele_poplin_params_canonicalise(params))
        return false;
    const abele_poplin_params forward = *params;
    params->batch = forward.inputs;
    params->inputs = forward.batch;
    for (size_t dim = 0; dim < forward.rank; dim++) {
        const abele_window *was = &forward.windows[dim];
        abele_window *window = &params->windows[dim];
        params->kernel[dim] = ab_poplin_extents(&forward, dim).output;

        /* An output cannot be flipped, but flipping both inputs does the same. */
        window->input.flip = was->input.flip != was->weights.flip;
        window->weights = ab_transform_undone(was->output, was->weights.flip);
        window->output = ab_transform_undone(was->weights, false);
    }
    return abele_poplin_params_canonicalise(params);
}
