/* New variables for the operands of convolutions and products. They are row-major, and spread linearly. */
#include "ops/poplin/params.h"

const abele_tensor *abele_poplin_create(abele_graph *graph, const char *name, abele_poplin_operand operand,
                                        const abele_poplin_params *params,
                                        const abele_poplin_options *options)
{
    size_t shape[ABELE_MAX_RANK];
    const ptrdiff_t rank = abele_poplin_params_shape(params, operand, shape);
    if (rank < 0 || !ab_poplin_options_or_defaults(options))
        return NULL;
    return ab_add_spread(graph, name,
                         operand == ABELE_POPLIN_OUTPUT ? params->output_type : params->input_type,
                         (size_t)rank, shape);
}

const abele_tensor *abele_poplin_create_matrix(abele_graph *graph, const char *name,
                                               abele_poplin_operand operand,
                                               const abele_poplin_product *product,
                                               const abele_poplin_options *options)
{
    size_t shape[ABELE_MAX_RANK];
    const ptrdiff_t rank = ab_poplin_matrix_shape(product, operand, shape);
    if (rank < 0 || !ab_poplin_options_or_defaults(options))
        return NULL;
    return ab_add_spread(graph, name,
                         operand == ABELE_POPLIN_OUTPUT ? product->output_type : product->input_type,
                         (size_t)rank, shape);
}

const abele_tensor *abele_poplin_create_biases(abele_graph *graph, const char *name,
                                               const abele_tensor *activations)
{
    return ab_poplin_has_channels(activations) ? ab_add_spread(graph, name, abele_tensor_type(activations), 1,
                                                               abele_tensor_shape(activations) + 1)
                                               : NULL;
}
