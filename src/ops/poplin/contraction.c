/* See contraction.h. */
#include "ops/poplin/contraction.h"

bool ab_poplin_contraction(const abele_poplin_params *params, const abele_poplin_options *options,
                           ab_contraction *made)
{
    size_t shape[ABELE_MAX_RANK];
    if (abele_poplin_params_shape(params, ABELE_POPLIN_OUTPUT, shape) < 0)
        return false;
    if (abele_type_size(params->input_type) == 0 || abele_type_size(params->output_type) == 0)
        return ab_fail(ABELE_ERROR_TYPE, "a convolution or a product needs an input type and an output type");
    const size_t extents[] = {params->groups, params->batch, params->outputs, params->inputs};
    *made = ab_contraction_of_product(params->input_type, params->output_type,
                                      options->partials == ABELE_HALF, extents);
    ab_contraction_order_as_convolution(made);
    bool ok = true;
    for (size_t dim = 0; ok && dim < params->rank; dim++)
        ok = ab_contraction_add_window(made, &params->windows[dim], params->field[dim], params->kernel[dim]);
    return ok;
}
