/* Normalising activations {batch, channels, field...} of half, float or double.
 *
 * One rule gives the usual norms, by which elements share a mean and a deviation. Sums are doubles, in an
 * order that depends on the shape alone, so a large mean does not spoil a small variance. Results have the
 * type of the activations, and halves are computed as floats. */
#ifndef ABELE_OPS_NORM_H
#define ABELE_OPS_NORM_H

#include <abele/ops/elementwise.h>

ABELE_BEGIN_DECLARATIONS

/* As a number of groups: each channel is taken over the whole batch. */
#define ABELE_BATCH_NORM 0

/* Both are {channels} for a batch norm, and otherwise {batch, groups}. */
typedef struct abele_statistics {
    const abele_tensor *mean;
    const abele_tensor *inverse_deviation; /* 1 / sqrt(variance + epsilon) */
} abele_statistics;

/* New tensors with the statistics of each sample's `groups` equal runs of channels. One group is a layer
 * norm, and one for each channel is an instance norm. On failure both are NULL. */
ABELE_API ABELE_MUST_USE abele_statistics abele_op_statistics(abele_graph *graph, const char *name,
                                                              const abele_tensor *tensor, size_t groups,
                                                              double epsilon, abele_program **steps);

/* A new tensor with (tensor - mean) * inverse_deviation * scale + shift. The last two are {channels}. The
 * statistics may be any, such as running averages. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_op_normalise(abele_graph *graph, const char *name, const abele_tensor *tensor,
                   abele_statistics statistics, const abele_tensor *scale, const abele_tensor *shift,
                   abele_program **steps);

typedef struct abele_norm_gradients {
    const abele_tensor *input, *scale, *shift;
} abele_norm_gradients;

/* New tensors with the gradients of a norm whose statistics are those of `tensor`, given `gradient` at its
 * output. On failure all are NULL. */
ABELE_API ABELE_MUST_USE abele_norm_gradients abele_op_norm_gradients(
    abele_graph *graph, const char *name, const abele_tensor *tensor, abele_statistics statistics,
    const abele_tensor *scale, const abele_tensor *gradient, abele_program **steps);

ABELE_END_DECLARATIONS

#endif
