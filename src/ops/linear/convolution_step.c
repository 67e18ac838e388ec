/* Checks a convolution, and makes the step that runs its kernel. */
#include "ops/common.h"
#include "ops/linear/blas.h"
#include "ops/linear/convolution.h"
#include "ops/window.h"

enum { OUTPUT, INPUT, WEIGHTS };

/* The dimensions before the spatial ones: {batch, channels} and {groups, out, in}. */
enum { IMAGE_DIMS = 2, WEIGHT_DIMS = 3 };

typedef struct convolution {
    const abele_tensor *input, *weights; /* truncated */
    size_t rank;                         /* spatial */
    size_t shape[IMAGE_DIMS + ABELE_MAX_FIELD_RANK];
    ab_slide slides[ABELE_MAX_FIELD_RANK + 1]; /* with a spare one, which is zero */
} convolution;

static const abele_tensor *truncated(const abele_tensor *tensor, size_t dim, const abele_transform *transform)
{
    return abele_tensor_slice(tensor, dim, transform->truncate_lower,
                              abele_tensor_shape(tensor)[dim] - transform->truncate_upper);
}

static bool fit_windows(convolution *c, size_t window_count, const abele_window *windows)
{
    const size_t *image = abele_tensor_shape(c->input), *filter = abele_tensor_shape(c->weights);
    const size_t rank = abele_tensor_rank(c->input);
    if (rank < IMAGE_DIMS || abele_tensor_rank(c->weights) != rank + 1)
        return ab_fail(ABELE_ERROR_SHAPE, "they must be {batch, channels, field...} and "
                                          "{groups, output channels, input channels, taps...}");
    c->rank = rank - IMAGE_DIMS;
    if (c->rank > ABELE_MAX_FIELD_RANK)
        return ab_fail(ABELE_ERROR_OVERFLOW, "%zu spatial dimensions are more than the limit of %d", c->rank,
                       ABELE_MAX_FIELD_RANK);
    if (window_count != 0 && window_count != c->rank)
        return ab_fail(ABELE_ERROR_SHAPE, "there are %zu spatial dimensions, but windows for %zu", c->rank,
                       window_count);
    if (!ab_is_product(image[1], filter[0], filter[2]))
        return ab_fail(ABELE_ERROR_SHAPE,
                       "the input has %zu channels, but the weights take %zu groups of %zu", image[1],
                       filter[0], filter[2]);

    c->shape[0] = image[0];
    c->shape[1] = filter[0] * filter[1];
    for (size_t dim = 0; dim < c->rank; dim++) {
        const abele_window window = window_count ? windows[dim] : (abele_window){0};
        abele_window_extents extents;
        if (!abele_window_measure(&window, image[IMAGE_DIMS + dim], filter[WEIGHT_DIMS + dim], &extents)) {
            ab_error_prefix("spatial dimension %zu", dim);
            return false;
        }
        c->shape[IMAGE_DIMS + dim] = extents.output;
        c->slides[dim] = ab_slide_of(&window, &extents);
        c->input = truncated(c->input, IMAGE_DIMS + dim, &window.input);
        c->weights = truncated(c->weights, WEIGHT_DIMS + dim, &window.weights);
    }
    return true;
}

static bool prepare(convolution *c, abele_type type, const abele_tensor *input, const abele_tensor *weights,
                    size_t window_count, const abele_window *windows)
{
    if (!ab_given(input) || !ab_given(weights) || (window_count > 0 && !ab_given(windows)))
        return false;
    *c = (convolution){.input = input, .weights = weights};
    if (ab_product_type(ab_factor_type(input), ab_factor_type(weights), type) &&
        fit_windows(c, window_count, windows))
        return true;
    ab_error_prefix("convolution of %s with %s", ab_operand_phrase(input).text,
                    ab_operand_phrase(weights).text);
    return false;
}

static abele_program *convolution_step(convolution *c, const abele_tensor *to, abele_type partials)
{
    abele_program *before = NULL;
    const abele_tensor *input = ab_factor_of(c->input, &before), *weights = ab_factor_of(c->weights, &before);
    abele_operand operands[] = {[OUTPUT] = {to, ABELE_OPERAND_WRITE},
                                [INPUT] = {input, ABELE_OPERAND_READ},
                                [WEIGHTS] = {weights, ABELE_OPERAND_READ}};
    if (c->rank == 0) { /* the kernel wants an innermost dimension */
        c->slides[c->rank++] = (ab_slide){.end = 1, .per_output = 1, .dilation = 1};
        for (size_t o = 0; o < AB_COUNT_OF(operands); o++)
            operands[o].tensor =
                abele_tensor_expand(operands[o].tensor, ABELE_DIMS(abele_tensor_rank(operands[o].tensor)));
    }
    return ab_after(before, abele_program_kernel(
                                AB_CONVOLUTION_KERNEL, AB_COUNT_OF(operands), operands, c->slides,
                                c->rank * sizeof *c->slides + ab_has_half_partials(partials, c->input, to)));
}

abele_program *abele_poplin_convolve_into(const abele_tensor *to, const abele_tensor *input,
                                          const abele_tensor *weights, size_t window_count,
                                          const abele_window *windows, abele_type partials)
{
    convolution c;
    if (!ab_given(to) || !prepare(&c, abele_tensor_type(to), input, weights, window_count, windows))
        return NULL;
    if (!ab_has_shape(to, IMAGE_DIMS + c.rank, c.shape))
        return ab_fail(ABELE_ERROR_SHAPE, "convolution of %s with %s gives %s, which does not fit %s",
                       ab_operand_phrase(input).text, ab_operand_phrase(weights).text,
                       ab_shape_phrase(IMAGE_DIMS + c.rank, c.shape).text, ab_operand_phrase(to).text);
    return convolution_step(&c, to, partials);
}

abele_program *abele_op_convolve_into(const abele_tensor *to, const abele_tensor *input,
                                      const abele_tensor *weights, size_t window_count,
                                      const abele_window *windows)
{
    return abele_poplin_convolve_into(to, input, weights, window_count, windows, ABELE_FLOAT);
}

const abele_tensor *abele_op_convolve(abele_graph *graph, const char *name, abele_type type,
                                      const abele_tensor *input, const abele_tensor *weights,
                                      size_t window_count, const abele_window *windows, abele_program **steps)
{
    convolution c;
    if (!ab_given(steps) || !ab_given(*steps) || !prepare(&c, type, input, weights, window_count, windows))
        return NULL;
    const abele_tensor *output =
        ab_add_spread(graph, name ? name : "convolution", type, abele_tensor_rank(input), c.shape);
    return ab_add_named(steps, name, convolution_step(&c, output, ABELE_FLOAT)) ? output : NULL;
}

const abele_tensor *abele_tensor_flip_weights(const abele_tensor *weights)
{
    for (size_t dim = WEIGHT_DIMS; dim < abele_tensor_rank(weights); dim++)
        weights = abele_tensor_reverse(weights, dim);
    return abele_tensor_move_dims(weights, 1, &(size_t){1}, &(size_t){2});
}
