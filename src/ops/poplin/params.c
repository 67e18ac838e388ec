/* The sizes of convolutions and products. */
#include "ops/poplin/params.h"

#include <string.h>

bool ab_poplin_has_rank(const abele_poplin_params *params)
{
    return ab_given(params) &&
           (params->rank <= ABELE_MAX_FIELD_RANK ||
            ab_fail(ABELE_ERROR_SHAPE, "a convolution has a field of %zu dimensions; the limit is %d",
                    params->rank, ABELE_MAX_FIELD_RANK));
}

bool abele_poplin_params_check(const abele_poplin_params *params)
{
    if (!ab_poplin_has_rank(params))
        return false;
    for (size_t dim = 0; dim < params->rank; dim++) {
        abele_window_extents extents;
        if (params->windows[dim].output.flip)
            return ab_fail(ABELE_ERROR_ARGUMENT, "poplin cannot flip dimension %zu of an output", dim);
        if (!abele_poplin_window_measure(&params->windows[dim], params->field[dim], params->kernel[dim],
                                         &extents)) {
            ab_error_prefix("dimension %zu of a convolution's field", dim);
            return false;
        }
    }
    size_t channels;
    return !__builtin_mul_overflow(params->groups, AB_MAX(params->inputs, params->outputs), &channels) ||
           ab_fail(ABELE_ERROR_OVERFLOW, "%zu groups of %zu inputs and %zu outputs are too many channels",
                   params->groups, params->inputs, params->outputs);
}

abele_window_extents ab_poplin_extents(const abele_poplin_params *params, size_t dim)
{
    abele_window_extents extents = {0};
    abele_window_measure(&params->windows[dim], params->field[dim], params->kernel[dim], &extents);
    return extents;
}

static bool is_operand(abele_poplin_operand operand)
{
    return (unsigned)operand <= ABELE_POPLIN_OUTPUT ||
           ab_fail(ABELE_ERROR_ARGUMENT, "%d is no abele_poplin_operand", (int)operand);
}

ptrdiff_t abele_poplin_params_shape(const abele_poplin_params *params, abele_poplin_operand operand,
                                    size_t shape[ABELE_MAX_RANK])
{
    if (!abele_poplin_params_check(params) || !is_operand(operand) || !ab_given(shape))
        return -1;
    ptrdiff_t rank = 0;
    if (operand == ABELE_POPLIN_WEIGHTS) {
        shape[rank++] = params->groups;
        shape[rank++] = params->outputs;
        shape[rank++] = params->inputs;
    } else {
        shape[rank++] = params->batch;
        shape[rank++] = params->groups * (operand == ABELE_POPLIN_INPUT ? params->inputs : params->outputs);
    }
    for (size_t dim = 0; dim < params->rank; dim++)
        shape[rank++] = operand == ABELE_POPLIN_INPUT     ? params->field[dim]
                        : operand == ABELE_POPLIN_WEIGHTS ? params->kernel[dim]
                                                          : ab_poplin_extents(params, dim).output;
    return rank;
}

bool ab_poplin_has_channels(const abele_tensor *activations)
{
    return ab_given(activations) &&
           (abele_tensor_rank(activations) >= 2 ||
            ab_fail(ABELE_ERROR_SHAPE, "%s has no channels: activations are {batch, channels, ...}",
                    ab_operand_phrase(activations).text));
}

/* ---- Products ---- */

static bool check_product(const abele_poplin_product *product)
{
    if (!ab_given(product))
        return false;
    const size_t rank = product->a_rank, *a = product->a_shape, *b = product->b_shape;
    if ((rank > 0 && !ab_given(a)) || (product->b_rank > 0 && !ab_given(b)))
        return false;
    return (rank >= 2 && rank <= ABELE_MAX_RANK && product->b_rank == rank && a[rank - 1] == b[rank - 2] &&
            memcmp(a, b, (rank - 2) * sizeof *a) == 0) ||
           ab_fail(ABELE_ERROR_SHAPE,
                   "%s and %s cannot be multiplied: the shapes must be {..., m, k} and {..., k, n}",
                   ab_shape_phrase(rank, a).text, ab_shape_phrase(product->b_rank, b).text);
}

ptrdiff_t ab_poplin_matrix_shape(const abele_poplin_product *product, abele_poplin_operand operand,
                                 size_t shape[ABELE_MAX_RANK])
{
    if (!check_product(product) || !is_operand(operand))
        return -1;
    const size_t rank = product->a_rank;
    memcpy(shape, operand == ABELE_POPLIN_WEIGHTS ? product->b_shape : product->a_shape,
           rank * sizeof *shape);
    if (operand == ABELE_POPLIN_OUTPUT)
        shape[rank - 1] = product->b_shape[rank - 1];
    return (ptrdiff_t)rank;
}

bool abele_poplin_product_params(const abele_poplin_product *product, abele_poplin_params *params)
{
    if (!check_product(product) || !ab_given(params))
        return false;
    const size_t rank = product->a_rank;
    *params = (abele_poplin_params){.input_type = product->input_type,
                                    .output_type = product->output_type,
                                    .batch = product->a_shape[rank - 2],
                                    .groups = 1,
                                    .inputs = product->a_shape[rank - 1],
                                    .outputs = product->b_shape[rank - 1],
                                    .rank = 1,
                                    .field = {1},
                                    .kernel = {1},
                                    .windows = {{{.step = 1}, {.step = 1}, {.step = 1}}}};
    for (size_t dim = 0; dim < rank - 2; dim++)
        params->groups *= product->a_shape[dim];
    return true;
}
