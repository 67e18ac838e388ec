/* What the passes of a recurrent layer share: its checked sizes, and a scan that is being built.
 *
 * A step is written one small operator at a time, on {batch, size}, and the optimiser fuses them. A failure
 * gives NULL, which fails whatever it is passed to, so only ab_pass_finish needs checking. */
#ifndef AB_OPS_RECURRENT_PASS_H
#define AB_OPS_RECURRENT_PASS_H

#include "ops/common.h"
#include "ops/map/expressions.h"

#include <abele/ops/recurrent.h>

/* Gates, and after them what else a step saves. */
enum { AB_FORGET, AB_ADMIT, AB_PROPOSAL, AB_REVEAL, AB_ACTIVATED_CELL, AB_CELL_BEFORE, AB_MOST_SAVED };
enum { AB_RESET, AB_UPDATE, /* AB_PROPOSAL */ AB_RESET_PRODUCT = 3 };

#define AB_MOST_SCANNED 5
#define AB_MOST_STORES (AB_MOST_SAVED + 3)

typedef struct ab_pass {
    abele_graph *graph;
    const char *name;
    const abele_recurrent *layer;
    abele_type type, wide; /* of the tensors, and to compute in */
    size_t length, batch, size, gates, saved;

    abele_program *work;  /* all so far, outside the loop */
    abele_program *body;  /* of the loop that is open, or NULL */
    abele_program **into; /* one of those two */

    const abele_tensor *counter;
    const abele_tensor *is_live; /* {batch or 1, 1}, in a loop, if there are lengths */
    size_t input_count, output_count;
    abele_scanned inputs[AB_MOST_SCANNED], outputs[AB_MOST_SCANNED];

    /* What the step ends by writing, all at once. */
    size_t store_count;
    const abele_tensor *targets[AB_MOST_STORES], *values[AB_MOST_STORES];
} ab_pass;

/* A tensor in the type to compute in, for a pass that is called `pass`. */
#define AB_WIDE(tensor) ABELE_CAST(pass->wide, ABELE_TENSOR(tensor))

/* Checks the layer, all but its input and biases. `sequence` is any tensor {steps, batch, n} of it. After a
 * success, end with ab_pass_finish. */
bool ab_pass_begin(ab_pass *pass, abele_graph *graph, const char *name, const abele_recurrent *layer,
                   const abele_tensor *sequence, abele_program **steps);

/* Appends the work, unless it failed or `ok` is false. */
bool ab_pass_finish(ab_pass *pass, bool ok, abele_program **steps);

/* Checks that `tensor`, which `role` describes, has the layer's type and this shape. */
bool ab_pass_expect(const ab_pass *pass, const char *role, const abele_tensor *tensor, size_t rank,
                    const size_t *shape);
bool ab_pass_expect_state(const ab_pass *pass, const char *role, abele_recurrent_state state);
bool ab_pass_expect_input(const ab_pass *pass);

/* ---- Work, in the loop if one is open ---- */

void ab_pass_add(ab_pass *pass, abele_program *step);
const abele_tensor *ab_pass_variable(ab_pass *pass, abele_type type, size_t rank, const size_t *shape);
const abele_tensor *ab_pass_map(ab_pass *pass, const abele_expr *expr);
const abele_tensor *ab_pass_activate(ab_pass *pass, abele_activation activation, const abele_tensor *tensor);
const abele_tensor *ab_pass_multiply(ab_pass *pass, abele_type type, const abele_tensor *a,
                                     const abele_tensor *b);

/* A new variable with an entry of this shape for each step. Every entry is spread over the tiles. */
const abele_tensor *ab_pass_sequence(ab_pass *pass, abele_type type, size_t rank, const size_t *shape);

/* `tensor` if it is contiguous, and otherwise a copy that is. */
const abele_tensor *ab_pass_dense(ab_pass *pass, const abele_tensor *tensor);

/* Gates [begin, end) of weights, side by side in a contiguous matrix. */
const abele_tensor *ab_pass_matrix(ab_pass *pass, const abele_tensor *weights, size_t begin, size_t end);

/* A new {batch, size} that starts as `initial`, or as zeros for NULL. */
const abele_tensor *ab_pass_state(ab_pass *pass, abele_type type, const abele_tensor *initial);

/* The columns of one gate in a matrix that has them side by side. */
const abele_tensor *ab_pass_gate(const ab_pass *pass, const abele_tensor *matrix, size_t gate);

/* A GRU's update gate, less the step's `attention` if that is not NULL. */
const abele_tensor *ab_pass_attend(ab_pass *pass, const abele_tensor *gate, const abele_tensor *attention);

/* Whether `step`, which is broadcast against {batch, 1}, is below the layer's lengths. */
const abele_tensor *ab_pass_is_live(ab_pass *pass, const abele_tensor *step);

/* The slopes of these activations cannot be told from their outputs. */
static inline bool ab_is_saved_by_input(abele_activation activation)
{
    return activation == ABELE_GELU || activation == ABELE_GELU_TANH || activation == ABELE_SWISH;
}

/* ---- The loop ---- */

void ab_pass_open(ab_pass *pass);
void ab_pass_close(ab_pass *pass, bool reverse);

/* The step's entry of a sequence; NULL for NULL. */
const abele_tensor *ab_pass_read(ab_pass *pass, const abele_tensor *sequence);

/* The step's attention, {batch, 1}, or NULL. */
const abele_tensor *ab_pass_read_attention(ab_pass *pass);

/* A new sequence of what `entry` holds after each step. Those that are not run leave zeros. */
const abele_tensor *ab_pass_collect(ab_pass *pass, const abele_tensor *entry);

/* `value` in the layer's type, with zeros for the sequences that have ended. */
const abele_tensor *ab_pass_masked(ab_pass *pass, const abele_tensor *value);

/* These write a {batch, size} at the next flush, or when the loop closes. For the sequences that have ended
 * the first writes zeros, and the second nothing. */
void ab_pass_store(ab_pass *pass, const abele_tensor *to, const abele_tensor *value);
void ab_pass_carry(ab_pass *pass, const abele_tensor *state, const abele_tensor *value);
void ab_pass_flush(ab_pass *pass);

#endif
