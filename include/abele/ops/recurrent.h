/* Loops along sequences, and recurrent layers with their gradients. */
#ifndef ABELE_OPS_RECURRENT_H
#define ABELE_OPS_RECURRENT_H

#include <abele/ops/neural.h>

ABELE_BEGIN_DECLARATIONS

/* ---- Scans ---- */

/* A tensor {length, ...}, and one of its type, in any shape, that stands for each of its entries in turn. */
typedef struct abele_scanned {
    const abele_tensor *sequence, *entry;
} abele_scanned;

typedef struct abele_scan {
    size_t struct_size;
    size_t length;
    bool reverse;
    const abele_tensor *counter; /* one uint32, which holds the entries' number while the body runs */
    const abele_tensor *limits;  /* integers, or NULL; entries from the greatest of them on are passed over */
    size_t input_count;
    const abele_scanned *inputs; /* read before each pass */
    size_t output_count;
    const abele_scanned *outputs; /* written after it */
} abele_scan;

/* Runs `body` once for each entry. It must not write the counter. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_scan(abele_graph *graph, const char *name,
                                                      const abele_scan *scan, abele_program *body);

/* ---- Recurrent layers ----
 * Tensors are any views of one type: half, float or double. Halves are computed as floats within a step.
 *
 * Below, h is the output of the step before, A the activation and G that of the gates. The sum of gate k is
 * s(k) = input weights.input[k] + h weights.recurrent[k] + weights.biases[k]. */

typedef enum abele_cell {
    /* One gate. The output is A(s(0)). */
    ABELE_CELL_PLAIN,
    /* Four. The cell becomes G(s(0)) cell + G(s(1)) A(s(2)), and the output is G(s(3)) A(cell). */
    ABELE_CELL_LSTM,
    /* Three. With r = G(s(0)) and u = G(s(1)), the output is u h + (1 - u) A(s(2)), where s(2) takes r h
     * in place of h. */
    ABELE_CELL_GRU,
    /* The same, but r multiplies the product of h in s(2). The biases are {3, 2, size}: the second of each
     * pair is added to that product first. */
    ABELE_CELL_GRU_RESET_AFTER
} abele_cell;

typedef struct abele_recurrent_weights {
    const abele_tensor *input;     /* {gates, inputs, size} */
    const abele_tensor *recurrent; /* {gates, size, size} */
    const abele_tensor *biases;    /* {gates, size} */
} abele_recurrent_weights;

/* Each is {batch, size}. Where a state is passed in, NULL stands for zeros. */
typedef struct abele_recurrent_state {
    const abele_tensor *output;
    const abele_tensor *cell; /* of an LSTM */
} abele_recurrent_state;

typedef struct abele_recurrent {
    size_t struct_size;
    abele_cell cell;
    abele_activation activation, gate_activation;
    abele_recurrent_weights weights;

    /* {steps, batch, inputs}. Without input weights it holds the products: {steps, batch, gates * size}. */
    const abele_tensor *input;
    abele_recurrent_state initial;

    /* NULL, or integers: one for all sequences or one for each. From that step on, a sequence's input is
     * ignored, its outputs are zero and its state stays as it is. */
    const abele_tensor *lengths;

    const abele_tensor *attention; /* NULL, or for a GRU {steps, batch}: u is multiplied by 1 - attention */
    bool recomputes;               /* an LSTM saves only its gates, and finds its cells again */

    /* The hard sigmoid takes the slope at its output, as in PopLibs, and so has one where it is saturated. */
    bool takes_slopes_at_outputs;
} abele_recurrent;

typedef enum abele_recurrent_keep {
    ABELE_KEEP_FINAL,        /* the final state */
    ABELE_KEEP_OUTPUTS,      /* and the outputs */
    ABELE_KEEP_FOR_GRADIENTS /* and what is saved */
} abele_recurrent_keep;

typedef struct abele_recurrent_results {
    abele_recurrent_state final;
    const abele_tensor *outputs; /* {steps, batch, size} */

    /* {steps, n, batch, size}: the activated gates. An LSTM that does not recompute adds A(cell) and the cell
     * before, and a GRU that resets after adds what r multiplies. A GELU or swish is saved by its input. A
     * plain cell saves nothing, so its gradient with those is refused. */
    const abele_tensor *saved;
} abele_recurrent_results;

/* Runs the layer into new tensors. Those that are not kept are NULL. */
ABELE_API bool abele_op_recurrent(abele_graph *graph, const char *name, const abele_recurrent *layer,
                                  abele_recurrent_keep keep, abele_recurrent_results *results,
                                  abele_program **steps);

/* The gradient at each of these. The first two are NULL if the layer has no input weights, or no attention.
 */
typedef struct abele_recurrent_gradients {
    const abele_tensor *input, *attention;
    abele_recurrent_state initial;
    const abele_tensor *sums; /* {steps, gates, batch, size} */
} abele_recurrent_gradients;

/* Runs back through the steps, from the gradients at the outputs and at the final state. NULL is zeros. */
ABELE_API bool abele_op_recurrent_gradient(abele_graph *graph, const char *name, const abele_recurrent *layer,
                                           const abele_recurrent_results *results,
                                           const abele_tensor *at_outputs, abele_recurrent_state at_final,
                                           abele_recurrent_gradients *gradients, abele_program **steps);

/* New tensors of `type` with the gradients at the weights, from that at the sums. */
ABELE_API bool abele_op_recurrent_weight_gradient(abele_graph *graph, const char *name, abele_type type,
                                                  const abele_recurrent *layer,
                                                  const abele_recurrent_results *results,
                                                  const abele_tensor *at_sums,
                                                  abele_recurrent_weights *gradients, abele_program **steps);

ABELE_END_DECLARATIONS

#endif
