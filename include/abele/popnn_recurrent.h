/* What PopLibs' recurrent layers and CTC have beyond abele/ops/recurrent.h and abele/ops/ctc.h. It is for the
 * Poplar headers, and abele.h leaves it out. */
#ifndef ABELE_POPNN_RECURRENT_H
#define ABELE_POPNN_RECURRENT_H

#include <abele/ops/ctc.h>
#include <abele/ops/recurrent.h>
#include <abele/poplin.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Figures ---- */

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

/* ---- LSTMs and GRUs ---- */

typedef struct abele_popnn_layer {
    size_t struct_size;
    abele_type type;
    abele_popnn_layer_sizes sizes;
    size_t gate_count;
    size_t gates[4]; /* the gate at each place of the weights, and of an LSTM's gradient at the sums */

    /* States and sequences may have any shape with the right number of elements. The attention, and its
     * gradient, is {batch, steps}. Slopes are always taken at the outputs. */
    abele_recurrent layer;

    bool gives_all_outputs; /* and not only the last */
    bool ignores_input;     /* in the forward pass */
} abele_popnn_layer;

typedef struct abele_popnn_layer_results {
    const abele_tensor *output, *cell;
    const abele_tensor *intermediates; /* what is saved, and the outputs if `output` is only the last */
} abele_popnn_layer_results;

/* New weights {gates, rows, size}, stored as the one matrix that the layer multiplies by. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_add_gate_weights(abele_graph *graph,
                                                                          const char *name,
                                                                          const abele_popnn_layer *given,
                                                                          size_t rows);

/* abele_op_recurrent and its gradients. `at_output` is at the results' `output`. */
ABELE_API bool abele_popnn_layer_forward(abele_graph *graph, const char *name, const abele_popnn_layer *given,
                                         bool keeps_intermediates, abele_popnn_layer_results *forward,
                                         abele_program **steps);
ABELE_API bool abele_popnn_layer_backward(abele_graph *graph, const char *name,
                                          const abele_popnn_layer *given,
                                          const abele_popnn_layer_results *forward,
                                          const abele_tensor *at_output, abele_recurrent_state at_final,
                                          bool wants_input, abele_recurrent_gradients *gradients,
                                          abele_program **steps);
ABELE_API bool abele_popnn_layer_weight_gradient(abele_graph *graph, const char *name, abele_type type,
                                                 const abele_popnn_layer *given,
                                                 const abele_popnn_layer_results *forward,
                                                 const abele_tensor *at_sums,
                                                 abele_recurrent_weights *gradients, abele_program **steps);

/* ---- A plain layer, one step at a time. Its weights are two matrices and a vector. ---- */

/* The gradient at a step's sums, from those at its output and at the sums of the step after. */
ABELE_API ABELE_MUST_USE const abele_tensor *
abele_popnn_step_back(abele_graph *graph, const char *name, abele_activation activation,
                      const abele_tensor *output, const abele_tensor *at_output,
                      const abele_tensor *at_next_sums, const abele_tensor *feedback,
                      const abele_poplin_options *options, abele_program **steps);

/* Adds a step's share to the gradients at the weights. */
ABELE_API ABELE_MUST_USE abele_program *
abele_popnn_add_step_gradients(abele_graph *graph, abele_recurrent_weights totals,
                               const abele_tensor *at_sums, const abele_tensor *input,
                               const abele_tensor *output_before, const abele_poplin_options *options);

/* ---- Loops round a cell of the caller's ----
 * Any sequence or state may be NULL, and its entry is then NULL too. Dimension 0 of a sequence that is
 * written may count several tensors for each step. A callback is called as the graph is built. It returns new
 * work, or NULL to fail, and may append to the loop's `steps` what is to run before the loop. */

/* What stands for one step. The arrays are as long as the loop's lists. */
typedef struct abele_popnn_step {
    const abele_tensor *begin, *counter;     /* uint32: zero, and the step's number */
    const abele_tensor *any_has_ended;       /* a bool, if there are lengths */
    const abele_tensor *is_live, *has_ended; /* 1 or 0 for each sequence, if each has a length */
    const abele_tensor *interim_in, *interim_out;
    const abele_tensor **inputs, **outputs;
    const abele_tensor **state;   /* the cell may replace these */
    const abele_tensor **created; /* and must set these */
} abele_popnn_step;

/* Work on each `interval` steps as they are done, and after the loop on any that are left. */
typedef struct abele_popnn_gather {
    size_t interval;
    size_t temporaries; /* each step's `interim_out` is {temporaries, batch, size} */
    size_t input_count;
    const abele_tensor *const *inputs;

    /* Or NULL. The tensors hold `count` steps, with their first two dimensions made one. */
    abele_program *(*build)(void *context, const abele_tensor *temporaries, const abele_tensor *const *inputs,
                            size_t count, bool is_in_loop);
} abele_popnn_gather;

typedef struct abele_popnn_rnn {
    size_t struct_size;
    abele_type type;
    abele_popnn_layer_sizes sizes; /* only a gather needs more than the steps */
    const abele_tensor *lengths;
    bool reverse;
    size_t state_count, input_count, output_count, created_count;
    const abele_tensor *const *initial, *const *inputs, *const *outputs, *const *created;
    const abele_tensor *interim_in, *interim_out;
    const abele_tensor *state_sequence; /* receives the state of `state_index` after each step */
    size_t state_index;
    abele_program *(*cell)(void *context, const abele_popnn_step *step);
    void *context;
    const abele_popnn_gather
        *gather; /* or NULL. It implies `reverse`, and takes the place of `interim_out` */
} abele_popnn_rnn;

ABELE_API bool abele_popnn_loop(abele_graph *graph, const char *name, const abele_popnn_rnn *rnn,
                                abele_program **steps);

/* A copy of a sequence of `length` steps in which each comes one later, after `first`. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_popnn_shift(abele_graph *graph, const char *name,
                                                               const abele_tensor *sequence, size_t length,
                                                               const abele_tensor *first,
                                                               abele_program **steps);

/* ---- CTC ---- */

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
