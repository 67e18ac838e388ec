/* A convolution's two gradients, each of which is another convolution of views of the operands. */
#include "ops/common.h"
#include "ops/window.h"

/* The dimensions before the spatial ones: {batch, channels} and {groups, out, in}. */
enum { IMAGE_DIMS = 2, WEIGHT_DIMS = 3 };

/* The convolution whose gradient is wanted. */
typedef struct forward {
    size_t rank; /* spatial */
    abele_window windows[ABELE_MAX_FIELD_RANK];
    abele_window_extents extents[ABELE_MAX_FIELD_RANK];
    const abele_tensor *gradient; /* with the output's flips undone */
    bool is_empty;                /* the weights fit nowhere */
} forward;

static bool measure(forward *f, const abele_tensor *input, const abele_tensor *weights, size_t window_count,
                    const abele_window *windows)
{
    const size_t rank = abele_tensor_rank(input), *image = abele_tensor_shape(input),
                 *filter = abele_tensor_shape(weights);
    if (rank < IMAGE_DIMS || rank > IMAGE_DIMS + ABELE_MAX_FIELD_RANK ||
        abele_tensor_rank(weights) != rank + 1 || image[1] != filter[0] * filter[2])
        return ab_fail(ABELE_ERROR_SHAPE,
                       "they must be {batch, groups * in, field...} and {groups, out, in, "
                       "taps...}, with at most %d spatial dimensions",
                       ABELE_MAX_FIELD_RANK);
    f->rank = rank - IMAGE_DIMS;
    if (window_count != 0 && window_count != f->rank)
        return ab_fail(ABELE_ERROR_SHAPE, "there are %zu spatial dimensions, but windows for %zu", f->rank,
                       window_count);
    size_t shape[IMAGE_DIMS + ABELE_MAX_FIELD_RANK] = {image[0], filter[0] * filter[1]};
    for (size_t dim = 0; dim < f->rank; dim++) {
        f->windows[dim] = window_count ? windows[dim] : (abele_window){0};
        if (!abele_window_measure(&f->windows[dim], image[IMAGE_DIMS + dim], filter[WEIGHT_DIMS + dim],
                                  &f->extents[dim]))
            return false;
        shape[IMAGE_DIMS + dim] = f->extents[dim].output;
        f->is_empty |= f->extents[dim].positions == 0 || f->extents[dim].weights == 0;
    }
    return ab_has_shape(f->gradient, rank, shape) ||
           ab_fail(ABELE_ERROR_SHAPE, "its result is %s, but the gradient there is %s",
                   ab_shape_phrase(rank, shape).text, ab_operand_phrase(f->gradient).text);
}

static bool describe(forward *f, const abele_tensor *gradient, const abele_tensor *input,
                     const abele_tensor *weights, size_t window_count, const abele_window *windows)
{
    if (!ab_given(gradient) || !ab_given(input) || !ab_given(weights) ||
        (window_count > 0 && !ab_given(windows)))
        return false;
    *f = (forward){.gradient = gradient};
    if (!measure(f, input, weights, window_count, windows)) {
        ab_error_prefix("gradient of the convolution of %s with %s", ab_operand_phrase(input).text,
                        ab_operand_phrase(weights).text);
        return false;
    }
    for (size_t dim = 0; dim < f->rank; dim++)
        if (f->windows[dim].output.flip)
            f->gradient = abele_tensor_reverse(f->gradient, IMAGE_DIMS + dim);
    return true;
}

/* Spreads the gradient over the positions that the outputs came from, with `margin` more zeros at each end.
 */
static abele_transform spread_over_positions(const forward *f, size_t dim, size_t margin)
{
    const abele_transform *output = &f->windows[dim].output;
    const size_t kept = f->extents[dim].output - output->pad_lower - output->pad_upper;
    const size_t spanned = kept == 0 ? 0 : (kept - 1) * AB_MAX(output->step, 1) + 1;
    abele_transform spread = ab_transform_undone(*output, false);
    spread.pad_lower += (uint32_t)margin;
    spread.pad_upper = (uint32_t)(f->extents[dim].positions - output->truncate_lower - spanned + margin);
    return spread;
}

/* The output transform that takes a transformed operand's entries back to where they came from. */
static abele_transform undoing(const abele_transform *t)
{
    return ab_transform_undone(t->flip ? ab_transform_mirrored(*t, true) : *t, t->flip);
}

abele_program *abele_op_convolve_input_gradient(const abele_tensor *to, const abele_tensor *gradient,
                                                const abele_tensor *weights, size_t window_count,
                                                const abele_window *windows)
{
    forward f;
    if (!describe(&f, gradient, to, weights, window_count, windows))
        return NULL;
    if (f.is_empty)
        return abele_op_assign(to, ABELE_CAST(abele_tensor_type(to), ABELE_NUMBER(0)));
    abele_window backward[ABELE_MAX_FIELD_RANK];
    for (size_t dim = 0; dim < f.rank; dim++) {
        backward[dim] = (abele_window){spread_over_positions(&f, dim, f.extents[dim].weights - 1),
                                       f.windows[dim].weights, undoing(&f.windows[dim].input)};
        backward[dim].weights.flip ^= true;
    }
    return abele_op_convolve_into(
        to, f.gradient, abele_tensor_move_dims(weights, 1, &(size_t){1}, &(size_t){2}), f.rank, backward);
}

static const abele_tensor *with_dims_swapped(const abele_tensor *tensor, size_t a, size_t b)
{
    return abele_tensor_move_dims(tensor, 2, (size_t[]){a, b}, (size_t[]){b, a});
}

/* The input's channels take the place of the batch, and the gradient is slid over it. */
abele_program *abele_op_convolve_weight_gradient(const abele_tensor *to, const abele_tensor *gradient,
                                                 const abele_tensor *input, size_t window_count,
                                                 const abele_window *windows)
{
    forward f;
    if (!describe(&f, gradient, input, to, window_count, windows))
        return NULL;
    if (f.is_empty)
        return abele_op_assign(to, ABELE_CAST(abele_tensor_type(to), ABELE_NUMBER(0)));
    abele_window across[ABELE_MAX_FIELD_RANK];
    for (size_t dim = 0; dim < f.rank; dim++)
        across[dim] = (abele_window){f.windows[dim].input, spread_over_positions(&f, dim, 0),
                                     undoing(&f.windows[dim].weights)};
    const size_t *filter = abele_tensor_shape(to);
    input = abele_tensor_reshape_dims(input, 1, 2, ABELE_DIMS(filter[0], filter[2]));
    gradient = abele_tensor_reshape_dims(f.gradient, 1, 2, ABELE_DIMS(filter[0], filter[1]));
    return abele_op_convolve_into(
        abele_tensor_flatten_dims(abele_tensor_move_dims(to, 1, &(size_t){2}, &(size_t){0}), 1, 3),
        abele_tensor_flatten_dims(with_dims_swapped(input, 0, 2), 1, 3),
        abele_tensor_move_dims(gradient, 1, &(size_t){0}, &(size_t){2}), f.rank, across);
}

abele_program *abele_op_convolve_weight_update(const abele_tensor *to, const abele_expr *scale,
                                               const abele_tensor *gradient, const abele_tensor *input,
                                               size_t window_count, const abele_window *windows)
{
    if (!ab_given(to))
        return NULL;
    const abele_type type = abele_tensor_type(to), sums = type == ABELE_HALF ? ABELE_FLOAT : type;
    const abele_tensor *change =
        abele_graph_add_like(abele_tensor_graph(to), "weight gradient", sums, 1, &to);
    abele_program *finding =
        abele_op_convolve_weight_gradient(change, gradient, input, window_count, windows);
    if (!finding)
        return NULL;
    const abele_expr *scaled =
        ABELE_APPLY(MULTIPLY, ABELE_CAST(sums, scale ? scale : ABELE_NUMBER(1)), ABELE_TENSOR(change));
    const abele_expr *sum = ABELE_APPLY(ADD, ABELE_CAST(sums, ABELE_TENSOR(to)), scaled);
    return abele_program_sequence(2,
                                  (abele_program *[]){finding, abele_op_assign(to, ABELE_CAST(type, sum))});
}
