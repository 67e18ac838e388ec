/* New variables for the operands of convolutions and products. They are row-major, and each tile has the
 * elements that the division wants it to have. */
#include "ops/poplin/contraction.h"
#include "ops/tiling/mapping.h"

static const ab_role roles[] = {
    [ABELE_POPLIN_INPUT] = AB_LEFT, [ABELE_POPLIN_WEIGHTS] = AB_RIGHT, [ABELE_POPLIN_OUTPUT] = AB_RESULT};

static const abele_tensor *add_variable(abele_graph *graph, const char *name, abele_poplin_operand operand,
                                        const abele_poplin_params *params, ptrdiff_t rank,
                                        const size_t *shape)
{
    const abele_type type = operand == ABELE_POPLIN_OUTPUT ? params->output_type : params->input_type;
    return abele_graph_add_variable(graph, name, type, (size_t)rank, shape);
}

/* The part of an operand that a convolution sees. */
static const abele_tensor *truncated(const abele_tensor *tensor, abele_poplin_operand operand,
                                     const abele_poplin_params *params)
{
    for (size_t dim = 0; tensor && operand != ABELE_POPLIN_OUTPUT && dim < params->rank; dim++) {
        const abele_window *window = &params->windows[dim];
        const abele_transform *transform = operand == ABELE_POPLIN_INPUT ? &window->input : &window->weights;
        const size_t along = abele_tensor_rank(tensor) - params->rank + dim;
        tensor = abele_tensor_slice(tensor, along, transform->truncate_lower,
                                    abele_tensor_shape(tensor)[along] - transform->truncate_upper);
    }
    return tensor;
}

const abele_tensor *abele_poplin_create(abele_graph *graph, const char *name, abele_poplin_operand operand,
                                        const abele_poplin_params *params,
                                        const abele_poplin_options *options)
{
    size_t shape[ABELE_MAX_RANK];
    const ptrdiff_t rank = abele_poplin_params_shape(params, operand, shape);
    options = ab_poplin_options_or_defaults(options);
    ab_contraction contraction;
    if (rank < 0 || !options || !ab_poplin_contraction(params, options, &contraction))
        return NULL;
    const abele_tensor *made = add_variable(graph, name, operand, params, rank, shape);
    const abele_tensor *seen = truncated(made, operand, params);
    if (!seen ||
        (abele_tensor_count(seen) < abele_tensor_count(made) && !abele_graph_map_linearly(graph, made, NULL)))
        return NULL;
    return ab_map_operand(graph, seen, &contraction, roles[operand], options->memory_proportion) ? made
                                                                                                 : NULL;
}

const abele_tensor *abele_poplin_create_matrix(abele_graph *graph, const char *name,
                                               abele_poplin_operand operand,
                                               const abele_poplin_product *product,
                                               const abele_poplin_options *options)
{
    size_t shape[ABELE_MAX_RANK];
    const ptrdiff_t rank = ab_poplin_matrix_shape(product, operand, shape);
    options = ab_poplin_options_or_defaults(options);
    abele_poplin_params params;
    ab_contraction contraction;
    if (rank < 0 || !options || !abele_poplin_product_params(product, &params) ||
        !ab_poplin_contraction(&params, options, &contraction))
        return NULL;
    contraction = ab_contraction_of_product(params.input_type, params.output_type,
                                            options->partials == ABELE_HALF, contraction.extents);
    const abele_tensor *made = add_variable(graph, name, operand, &params, rank, shape);
    return ab_map_operand(graph, made, &contraction, roles[operand], options->memory_proportion) ? made
                                                                                                 : NULL;
}

const abele_tensor *abele_poplin_create_biases(abele_graph *graph, const char *name,
                                               const abele_tensor *activations)
{
    return ab_poplin_has_channels(activations) ? ab_add_spread(graph, name, abele_tensor_type(activations), 1,
                                                               abele_tensor_shape(activations) + 1)
                                               : NULL;
}

const abele_tensor *abele_poplin_create_product(abele_graph *graph, const char *name, abele_type type,
                                                const abele_tensor *a, const abele_tensor *b,
                                                const abele_poplin_options *options)
{
    if (!ab_given(a) || !ab_given(b))
        return NULL;
    const abele_poplin_product product = {abele_tensor_type(a), type,
                                          abele_tensor_rank(a), abele_tensor_shape(a),
                                          abele_tensor_rank(b), abele_tensor_shape(b)};
    size_t shape[ABELE_MAX_RANK];
    if (ab_poplin_matrix_shape(&product, ABELE_POPLIN_OUTPUT, shape) >= 0)
        return abele_poplin_create_matrix(graph, name ? name : "matmul", ABELE_POPLIN_OUTPUT, &product,
                                          options);
    ab_error_prefix("matmul of '%s' and '%s'", abele_tensor_name(a), abele_tensor_name(b));
    return NULL;
}
