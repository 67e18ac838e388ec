/* The work of poplin's convolutions and products, and the updates that are made of it. */
#include "ops/poplin/params.h"

#include <abele/popops.h>
#include <abele/tiling.h>

/* Fails unless the tensor has the shape of that operand. */
static bool fits(const abele_tensor *tensor, abele_poplin_operand operand, const abele_poplin_params *params)
{
    static const char *const words[] = {"input", "weights", "output"};
    size_t shape[ABELE_MAX_RANK];
    const ptrdiff_t rank = abele_poplin_params_shape(params, operand, shape);
    return rank >= 0 && ab_given(tensor) &&
           (ab_has_shape(tensor, (size_t)rank, shape) ||
            ab_fail(ABELE_ERROR_SHAPE, "convolution: %s is given for the %s, but its ConvParams describe %s",
                    ab_operand_phrase(tensor).text, words[operand],
                    ab_shape_phrase((size_t)rank, shape).text));
}

static const abele_tensor *with_groups(const abele_tensor *weights, const abele_poplin_params *params)
{
    return abele_tensor_rank(weights) == params->rank + 2 ? abele_tensor_expand(weights, ABELE_DIMS(0))
                                                          : weights;
}

static abele_program *add_scaled(const abele_tensor *to, const abele_expr *scale, const abele_tensor *term)
{
    return abele_popops_scaled_add(to, term, (abele_popops_scales){.of_b = scale});
}

/* ---- Convolution ---- */

abele_program *abele_poplin_convolve(abele_graph *graph, const abele_tensor *to, const abele_tensor *input,
                                     const abele_tensor *weights, bool flips_weights,
                                     const abele_poplin_params *params, const abele_poplin_options *options)
{
    size_t shape[ABELE_MAX_RANK];
    const ptrdiff_t rank = abele_poplin_params_shape(params, ABELE_POPLIN_OUTPUT, shape);
    options = ab_poplin_options_or_defaults(options);
    if (rank < 0 || !options || !ab_given(graph))
        return NULL;
    weights = with_groups(weights, params);
    if (flips_weights)
        weights = abele_tensor_flip_weights(weights);
    if (!fits(input, ABELE_POPLIN_INPUT, params) || !fits(weights, ABELE_POPLIN_WEIGHTS, params))
        return NULL;
    abele_program *step =
        abele_poplin_convolve_into(abele_tensor_reshape(to, (size_t)rank, shape), input, weights,
                                   params->rank, params->windows, options->partials);
    return abele_program_allow_tiles(step, graph, options->memory_proportion);
}

abele_program *abele_poplin_flip_weights(const abele_tensor *to, const abele_tensor *from)
{
    const abele_tensor *flipped = abele_tensor_flip_weights(from);
    if (!flipped || !ab_given(to))
        return NULL;
    const size_t rank = abele_tensor_rank(flipped), *shape = abele_tensor_shape(flipped);
    if (!ab_has_shape(to, rank, shape))
        return ab_fail(ABELE_ERROR_SHAPE, "the weights %s become %s once flipped, which does not fit %s",
                       ab_operand_phrase(from).text, ab_shape_phrase(rank, shape).text,
                       ab_operand_phrase(to).text);
    return abele_program_copy(flipped, to);
}

const abele_tensor *abele_poplin_weight_deltas(abele_graph *graph, const char *name,
                                               const abele_tensor *deltas, const abele_tensor *input,
                                               const abele_poplin_params *params,
                                               const abele_poplin_options *options, abele_program **steps)
{
    if (!fits(input, ABELE_POPLIN_INPUT, params) || !fits(deltas, ABELE_POPLIN_OUTPUT, params))
        return NULL;
    abele_poplin_params of_result = *params;
    of_result.input_type = params->output_type;
    const abele_tensor *result =
        abele_poplin_create(graph, name ? name : "weight deltas", ABELE_POPLIN_WEIGHTS, &of_result, options);
    abele_program *step =
        abele_op_convolve_weight_gradient(result, deltas, input, params->rank, params->windows);
    options = ab_poplin_options_or_defaults(options);
    step = abele_program_allow_tiles(step, graph, options ? options->memory_proportion : 0);
    return ab_add_named(steps, name, step) ? result : NULL;
}

abele_program *abele_poplin_update_weights(abele_graph *graph, const abele_tensor *weights,
                                           const abele_expr *scale, const abele_tensor *deltas,
                                           const abele_tensor *input, const abele_poplin_params *params,
                                           const abele_poplin_options *options)
{
    if (!ab_given(params))
        return NULL;
    weights = with_groups(weights, params);
    if (!fits(weights, ABELE_POPLIN_WEIGHTS, params))
        return NULL;
    abele_poplin_params rounded = *params;
    rounded.output_type = params->input_type == ABELE_QUARTER ? ABELE_HALF : params->input_type;
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *gradient =
        abele_poplin_weight_deltas(graph, NULL, deltas, input, &rounded, options, &steps);
    return abele_program_append(steps, add_scaled(weights, scale, gradient));
}

abele_program *abele_poplin_add_biases(const abele_tensor *activations, const abele_tensor *biases)
{
    if (!ab_poplin_has_channels(activations))
        return NULL;
    for (size_t dim = 2; dim < abele_tensor_rank(activations); dim++)
        biases = abele_tensor_expand(biases, ABELE_DIMS(abele_tensor_rank(biases)));
    return abele_op_scaled_add(activations, NULL, false, biases, NULL);
}

abele_program *abele_poplin_update_biases(abele_graph *graph, const abele_tensor *biases,
                                          const abele_expr *scale, const abele_tensor *deltas,
                                          const abele_poplin_options *options)
{
    options = ab_poplin_options_or_defaults(options);
    if (!options || !ab_poplin_has_channels(deltas))
        return NULL;
    size_t dims[ABELE_MAX_RANK] = {0};
    for (size_t dim = 2; dim < abele_tensor_rank(deltas); dim++)
        dims[dim - 1] = dim;
    const abele_reduce how = {ABELE_REDUCE_ADD, abele_tensor_rank(deltas) - 1, dims, scale, .update = true};
    return abele_popops_reduce_into(graph, biases, deltas, how, options->partials);
}

/* ---- Products ---- */

abele_program *abele_poplin_multiply(abele_graph *graph, const abele_tensor *to, const abele_tensor *a,
                                     const abele_tensor *b, const abele_poplin_options *options)
{
    options = ab_poplin_options_or_defaults(options);
    return options ? abele_program_allow_tiles(abele_poplin_matmul_into(to, a, b, options->partials), graph,
                                               options->memory_proportion)
                   : NULL;
}

abele_program *abele_poplin_multiply_add(abele_graph *graph, const abele_tensor *to, const abele_expr *scale,
                                         const abele_tensor *a, const abele_tensor *b,
                                         const abele_poplin_options *options)
{
    if (!ab_given(to) || !ab_given(a) || !ab_given(b))
        return NULL;
    const abele_poplin_product sizes = {abele_tensor_type(a),  abele_tensor_type(to), abele_tensor_rank(a),
                                        abele_tensor_shape(a), abele_tensor_rank(b),  abele_tensor_shape(b)};
    const abele_tensor *product =
        abele_poplin_create_matrix(graph, "matmul", ABELE_POPLIN_OUTPUT, &sizes, options);
    abele_program *multiply = abele_poplin_multiply(graph, product, a, b, options);
    return abele_program_sequence(ABELE_PROGRAMS(multiply, add_scaled(to, scale, product)));
}
