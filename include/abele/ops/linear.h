/* Matrix products and convolutions.
 *
 * Operands are any views of half, float or double, and the two inputs have one type. Sums are kept as floats,
 * or as doubles if any operand is double, and rounded once to the type of the result. The result has the
 * same bits for any mapping and any number of threads; another kind of CPU may add in another order.
 *
 * Inputs may also be quarter, which their metadata turns into floats exactly. Or the inputs and the result
 * may all be integers of up to 32 bits, whose sums wrap. */
#ifndef ABELE_OPS_LINEAR_H
#define ABELE_OPS_LINEAR_H

#include <abele/ops/elementwise.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Matrix products ----
 * {..., m, k} times {..., k, n} is {..., m, n}. Leading dimensions must agree, and list separate products. */

/* A new tensor of `type` that holds the product. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_matmul(abele_graph *graph, const char *name,
                                                             abele_type type, const abele_tensor *a,
                                                             const abele_tensor *b, abele_program **steps);

/* Writes the product to `to`, which may overlap the inputs. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_matmul_into(const abele_tensor *to, const abele_tensor *a,
                                                             const abele_tensor *b);

/* Adds `scale` times the product to `to`. The scale is a number, a tensor of one element, or NULL for 1. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_matmul_add(const abele_tensor *to, const abele_expr *scale,
                                                            const abele_tensor *a, const abele_tensor *b);

/* ---- Convolution ---- */

#define ABELE_MAX_FIELD_RANK 8

/* Changes to one spatial dimension, in the order in which they are made. All zero changes nothing. */
typedef struct abele_transform {
    uint32_t truncate_lower, truncate_upper; /* entries dropped from each end */

    /* For an input or weights, the dilation: entries are moved this far apart, with zeros between them.
     * For an output, the stride: one entry in this many is kept. 0 is taken as 1. */
    uint32_t step;

    uint32_t pad_lower, pad_upper; /* zeros added at each end */
    bool flip;                     /* reverses the order */
} abele_transform;

/* One spatial dimension of a convolution. */
typedef struct abele_window {
    abele_transform input, weights, output;
} abele_window;

/* What becomes of the extents along one spatial dimension. */
typedef struct abele_window_extents {
    size_t input, weights; /* once transformed */
    size_t positions;      /* at which the weights fit within the input */
    size_t output;         /* what the output's transform makes of those */
} abele_window_extents;

/* Fails with ABELE_ERROR_SHAPE if more is truncated than there is, and with ABELE_ERROR_OVERFLOW if an
 * extent reaches 2^31. */
ABELE_API bool abele_window_measure(const abele_window *window, size_t input, size_t weights,
                                    abele_window_extents *extents);

/* Slides `weights` {groups, out, in, taps...} over `input` {batch, groups * in, field...}, and gives a new
 * tensor {batch, groups * out, field...} of `type`. As in neural networks, the weights are not reversed.
 * There is one window per spatial dimension, or none if nothing is transformed. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_convolve(abele_graph *graph, const char *name, abele_type type, const abele_tensor *input,
                  const abele_tensor *weights, size_t window_count, const abele_window *windows,
                  abele_program **steps);

/* The same into `to`. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_convolve_into(const abele_tensor *to, const abele_tensor *input, const abele_tensor *weights,
                       size_t window_count, const abele_window *windows);

/* The gradients of that convolution. `windows` are its own, and `gradient` has the shape of its result. These
 * write the gradient at its input or its weights to `to`, which has the shape of that operand. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_convolve_input_gradient(const abele_tensor *to,
                                                                         const abele_tensor *gradient,
                                                                         const abele_tensor *weights,
                                                                         size_t window_count,
                                                                         const abele_window *windows);
ABELE_API ABELE_MUST_USE abele_program *abele_op_convolve_weight_gradient(const abele_tensor *to,
                                                                          const abele_tensor *gradient,
                                                                          const abele_tensor *input,
                                                                          size_t window_count,
                                                                          const abele_window *windows);

/* Adds `scale` times the gradient at the weights to `to`. The scale is as for abele_op_matmul_add. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_convolve_weight_update(const abele_tensor *to, const abele_expr *scale, const abele_tensor *gradient,
                                const abele_tensor *input, size_t window_count, const abele_window *windows);

/* A view of weights with `out` and `in` swapped and each spatial dimension reversed, as the gradient at a
 * convolution's input needs them. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_flip_weights(const abele_tensor *weights);

ABELE_END_DECLARATIONS

#endif
