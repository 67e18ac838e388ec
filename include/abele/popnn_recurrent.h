/* What PopLibs' recurrent layers and CTC have beyond abele/ops/recurrent.h and abele/ops/ctc.h. It is for the
 * Poplar headers, and abele.h leaves it out. */
#ifndef ABELE_POPNN_RECURRENT_H
#define ABELE_POPNN_RECURRENT_H

#include <abele/ops/ctc.h>
#include <abele/ops/recurrent.h>

ABELE_BEGIN_DECLARATIONS

typedef struct abele_popnn_layer_sizes {
    size_t steps, batch, inputs, size;
} abele_popnn_layer_sizes;

typedef enum abele_popnn_pass {
    ABELE_POPNN_FORWARD,
    ABELE_POPNN_BACKWARD,
    ABELE_POPNN_WEIGHT_UPDATE
} abele_popnn_pass;

/* The operations that PopLibs counts for a pass, with or without the product by the input weights. */
ABELE_API uint64_t abele_popnn_recurrent_flops(abele_cell cell, abele_popnn_pass pass,
                                               abele_popnn_layer_sizes sizes, bool weighs_input);

/* The most elements of one step's {batch, size} that PopLibs puts on a tile. */
ABELE_API size_t abele_popnn_step_share(size_t tiles, size_t batch, size_t size);

/* The most sets of tiles among which PopLibs can divide the steps. */
ABELE_API size_t abele_popnn_most_shards(size_t tiles, abele_popnn_layer_sizes sizes);

/* Makes three tensors: 1 of `type` where `counter` is below `lengths` and 0 elsewhere; the opposite; and a
 * bool that says whether any length has been reached. */
ABELE_API bool abele_popnn_step_flags(abele_graph *graph, const char *name, abele_type type,
                                      const abele_tensor *counter, const abele_tensor *lengths,
                                      const abele_tensor *flags[3], abele_program **steps);

/* For a scan that runs backwards over `length` steps and gathers every `interval` of them: a constant that
 * says at each step how many have run since the last whole interval. Where it is 0, one has just ended. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_gather_phases(abele_graph *graph, const char *name,
                                                                       size_t length, size_t interval);

/* `count` steps of a sequence, with its first two dimensions made one. They begin at step `counter`, or if
 * that is NULL at the first. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_gather_steps(abele_graph *graph, const char *name,
                                                                      const abele_tensor *sequence,
                                                                      const abele_tensor *counter,
                                                                      size_t count, abele_program **steps);

/* Whether a CTC loss with `labels` to a row has a plan: its table of `partial_type` must fit in `proportion`
 * of the tiles' memory, and `constraints`, which is JSON or NULL, must be possible. */
ABELE_API bool abele_popnn_ctc_check_plan(const abele_graph *graph, abele_type partial_type, size_t steps,
                                          size_t batch, size_t labels, double proportion,
                                          const char *constraints);

/* abele_op_ctc_loss, but in place of the gradient, the logarithm of the probability of those paths for the
 * labels that have each class at each step. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_ctc_sums(abele_graph *graph, const char *name, abele_type type, const abele_ctc *ctc,
                     const abele_tensor *labels, const abele_tensor *label_lengths, const abele_tensor **sums,
                     abele_program **steps);

ABELE_END_DECLARATIONS

#endif
