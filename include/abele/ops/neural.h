/* The layers of a neural network that are not linear: activations, losses and predictions.
 *
 * Operands are any views. Halves are computed as floats and rounded once. A row is a line along the last
 * dimension, and is summed in an order that depends on its length alone. */
#ifndef ABELE_OPS_NEURAL_H
#define ABELE_OPS_NEURAL_H

#include <abele/ops/encode.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Activations, of half, float or double ---- */

typedef enum abele_activation {
    ABELE_SIGMOID,
    ABELE_HARD_SIGMOID, /* x / 5 + 1 / 2, kept within [0, 1] */
    ABELE_RELU,         /* x if that is above 0, and otherwise 0, for a NaN too */
    ABELE_TANH,
    ABELE_GELU_TANH, /* the usual approximation of ABELE_GELU */
    ABELE_GELU,
    ABELE_SWISH, /* x sigmoid(x) */

    /* Of each row. Its greatest element is subtracted first, so nothing overflows. */
    ABELE_SOFTMAX,
    ABELE_SCALED_SOFTMAX, /* times ABELE_SOFTMAX_SCALE, to use more of the range of a half */
    ABELE_LOG_SOFTMAX
} abele_activation;

#define ABELE_SOFTMAX_SCALE 62000

/* A new tensor, laid out like `tensor`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_activate(abele_graph *graph, const char *name,
                                                               abele_activation activation,
                                                               const abele_tensor *tensor,
                                                               abele_program **steps);

ABELE_API ABELE_MUST_USE abele_program *abele_op_activate_in_place(abele_activation activation,
                                                                   const abele_tensor *tensor);

/* A new tensor with the gradient at an activation's input, given `gradient` at its output. `values` is the
 * activation's input for the hard sigmoid, the GELUs and swish, and its output for the others. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_activation_gradient(abele_graph *graph, const char *name, abele_activation activation,
                             const abele_tensor *values, const abele_tensor *gradient, abele_program **steps);

/* ---- Losses and predictions ----
 * `labels` holds one int32 or uint32 for each row of `scores`: the right class, or ABELE_NO_LABEL for a row
 * that is to be ignored. Any other label ends the run with an error. */

typedef enum abele_loss {
    ABELE_SUM_SQUARED,  /* half the sum of squares of a row's differences from its one-hot label */
    ABELE_CROSS_ENTROPY /* minus the logarithm of the labelled score; scores are probabilities */
} abele_loss;

/* Tensors of one element. */
typedef struct abele_loss_scales {
    const abele_tensor *scores; /* what the scores have been multiplied by */
    const abele_tensor *deltas; /* what to multiply the deltas by */
} abele_loss_scales;

/* Writes each row's loss to `losses`, and its differences from the one-hot label to `deltas`. For cross
 * entropy those are the gradient at the input of the softmax. A NULL `scales` makes both 1. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_loss(abele_loss loss, const abele_tensor *scores,
                                                      const abele_tensor *labels,
                                                      const abele_loss_scales *scales,
                                                      const abele_tensor *losses, const abele_tensor *deltas);

/* Adds to `count`, one int32 or uint32, the number of rows whose first greatest score is the labelled one. */
ABELE_API ABELE_MUST_USE abele_program *
abele_op_count_correct(const abele_tensor *scores, const abele_tensor *labels, const abele_tensor *count);

/* A new uint32 tensor with the place, in each row, of the first greatest or least element, for any type of
 * number. NaNs are passed over; a row of them gives 0. Unless `values` is NULL it receives a new tensor with
 * those elements. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_op_find_extreme(abele_graph *graph, const char *name,
                                                                   const abele_tensor *tensor, bool greatest,
                                                                   const abele_tensor **values,
                                                                   abele_program **steps);

ABELE_END_DECLARATIONS

#endif
