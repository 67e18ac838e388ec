/* The gradients of a recurrent layer. A scan finds those at the gates' sums, and the ones at the input and
 * the weights are then products over all steps at once. "At x" is short for the gradient at x. */
#include "ops/recurrent/pass.h"

#define HARD_SIGMOID_SLOPE 0.2

typedef struct step {
    const abele_tensor *at_output, *at_cell;   /* of this step, from all that follows it */
    const abele_tensor *recurrent, *proposing; /* transposed; the second is that which a GRU resets before */
    const abele_tensor *saved, *attention;     /* the step's entries */
    const abele_tensor *output;                /* a plain cell's own, or the one before a GRU's */
    const abele_tensor *at_sums;               /* {batch, gates * size}, to be written */
    const abele_tensor *values[AB_MOST_SAVED]; /* the parts of `saved`, all activated */
} step;

/* The gradient at the input of an activation, from its output, or its input if it is saved by that. */
static const abele_tensor *through(ab_pass *pass, abele_activation activation, const abele_expr *output,
                                   const abele_expr *at_output)
{
    if (activation == ABELE_HARD_SIGMOID && !pass->layer->takes_slopes_at_outputs) {
        const abele_expr *on_ramp = ABELE_APPLY(AND, ABELE_APPLY(GREATER, output, ABELE_NUMBER(0)),
                                                ABELE_APPLY(LESS, output, ABELE_NUMBER(1)));
        return ab_pass_map(pass, ABELE_APPLY(SELECT, AB_TIMES(at_output, ABELE_NUMBER(HARD_SIGMOID_SLOPE)),
                                             ABELE_NUMBER(0), on_ramp));
    }
    const abele_tensor *values = ab_pass_map(pass, output), *gradient = ab_pass_map(pass, at_output);
    return abele_op_activation_gradient(pass->graph, pass->name, activation, values, gradient, pass->into);
}

static const abele_tensor *restored(ab_pass *pass, abele_activation activation, const abele_tensor *saved)
{
    return ab_is_saved_by_input(activation)
               ? ab_pass_activate(pass, activation, ab_pass_map(pass, AB_WIDE(saved)))
               : saved;
}

/* Reads the step's entry of what the forward pass saved, which has `count` parts. */
static void read_saved(ab_pass *pass, step *now, const abele_tensor *saved, size_t count)
{
    const abele_recurrent *layer = pass->layer;
    now->saved = ab_pass_read(pass, saved);
    for (size_t i = 0; i < count; i++) {
        now->values[i] = abele_tensor_index(now->saved, i);
        if (i == AB_PROPOSAL || (layer->cell == ABELE_CELL_LSTM && i == AB_ACTIVATED_CELL))
            now->values[i] = restored(pass, layer->activation, now->values[i]);
        else if (i < pass->gates)
            now->values[i] = restored(pass, layer->gate_activation, now->values[i]);
    }
}

#define SAVED(index) AB_WIDE(now->values[index])
#define AS_SAVED(index) AB_WIDE(abele_tensor_index(now->saved, index))

/* Stores the gradient at a gate's sum, and returns it. */
static const abele_tensor *through_gate(ab_pass *pass, const step *now, size_t gate,
                                        const abele_expr *at_gate)
{
    const abele_activation activation =
        gate == AB_PROPOSAL ? pass->layer->activation : pass->layer->gate_activation;
    const abele_tensor *at_sum = through(pass, activation, AS_SAVED(gate), at_gate);
    ab_pass_store(pass, ab_pass_gate(pass, now->at_sums, gate), at_sum);
    return at_sum;
}

/* These three give the gradient at the output before. */
static const abele_tensor *plain_step(ab_pass *pass, const step *now)
{
    ab_pass_store(pass, now->at_sums,
                  through(pass, pass->layer->activation, AB_WIDE(now->output), AB_WIDE(now->at_output)));
    ab_pass_flush(pass);
    return ab_pass_multiply(pass, pass->wide, now->at_sums, now->recurrent);
}

static const abele_tensor *lstm_step(ab_pass *pass, const step *now)
{
    const abele_expr *at_output = AB_WIDE(now->at_output);
    const abele_tensor *by_output = through(pass, pass->layer->activation, AS_SAVED(AB_ACTIVATED_CELL),
                                            AB_TIMES(at_output, SAVED(AB_REVEAL)));
    const abele_expr *at_cell = AB_PLUS(AB_WIDE(now->at_cell), AB_WIDE(by_output));
    through_gate(pass, now, AB_FORGET, AB_TIMES(at_cell, SAVED(AB_CELL_BEFORE)));
    through_gate(pass, now, AB_ADMIT, AB_TIMES(at_cell, SAVED(AB_PROPOSAL)));
    through_gate(pass, now, AB_PROPOSAL, AB_TIMES(at_cell, SAVED(AB_ADMIT)));
    through_gate(pass, now, AB_REVEAL, AB_TIMES(at_output, SAVED(AB_ACTIVATED_CELL)));
    ab_pass_carry(pass, now->at_cell, ab_pass_map(pass, AB_TIMES(at_cell, SAVED(AB_FORGET))));
    ab_pass_flush(pass);
    return ab_pass_multiply(pass, pass->wide, now->at_sums, now->recurrent);
}

static const abele_tensor *gru_step(ab_pass *pass, const step *now, const abele_tensor **at_attention)
{
    const abele_expr *at_output = AB_WIDE(now->at_output), *before = AB_WIDE(now->output),
                     *reset = SAVED(AB_RESET);
    const abele_expr *update = AB_WIDE(ab_pass_attend(pass, now->values[AB_UPDATE], now->attention));
    const abele_tensor *at_update =
        ab_pass_map(pass, AB_TIMES(at_output, AB_MINUS(before, SAVED(AB_PROPOSAL))));
    if (now->attention) {
        const abele_tensor *terms = ab_pass_masked(
            pass, ab_pass_map(pass, ABELE_APPLY(NEGATE, AB_TIMES(AB_WIDE(at_update), SAVED(AB_UPDATE)))));
        *at_attention = ab_pass_collect(
            pass, abele_op_reduce(pass->graph, pass->name, pass->type, terms,
                                  (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(1)}, pass->into));
        if (!*at_attention)
            return NULL;
    }
    through_gate(pass, now, AB_UPDATE, AB_WIDE(ab_pass_attend(pass, at_update, now->attention)));
    const abele_tensor *at_proposal =
        through_gate(pass, now, AB_PROPOSAL, AB_TIMES(at_output, AB_MINUS(ABELE_NUMBER(1), update)));
    const abele_tensor *at_gates = abele_tensor_slice(now->at_sums, 1, 0, AB_PROPOSAL * pass->size);
    const abele_expr *kept = AB_TIMES(at_output, update);

    if (now->proposing) {
        const abele_expr *at_reset_output =
            AB_WIDE(ab_pass_multiply(pass, pass->wide, ab_pass_masked(pass, at_proposal), now->proposing));
        through_gate(pass, now, AB_RESET, AB_TIMES(at_reset_output, before));
        ab_pass_flush(pass);
        const abele_tensor *by_gates = ab_pass_multiply(pass, pass->wide, at_gates, now->recurrent);
        return ab_pass_map(pass, AB_PLUS(AB_PLUS(kept, AB_TIMES(at_reset_output, reset)), AB_WIDE(by_gates)));
    }
    through_gate(pass, now, AB_RESET, AB_TIMES(AB_WIDE(at_proposal), SAVED(AB_RESET_PRODUCT)));
    const abele_tensor *at_product =
        ab_pass_masked(pass, ab_pass_map(pass, AB_TIMES(AB_WIDE(at_proposal), reset)));
    ab_pass_flush(pass);
    const abele_tensor *by_gates = ab_pass_multiply(
        pass, pass->wide, abele_tensor_concat(1, ABELE_TENSORS(at_gates, at_product)), now->recurrent);
    return ab_pass_map(pass, AB_PLUS(kept, AB_WIDE(by_gates)));
}

/* All that an LSTM saves, from its gates. */
static const abele_tensor *recompute(ab_pass *pass, const abele_tensor *gates)
{
    const abele_tensor *before = ab_pass_state(pass, pass->type, pass->layer->initial.cell);
    ab_pass_open(pass);
    step *now = &(step){0};
    read_saved(pass, now, gates, pass->gates);
    const abele_tensor *cell = ab_pass_map(pass, AB_PLUS(AB_TIMES(SAVED(AB_FORGET), AB_WIDE(before)),
                                                         AB_TIMES(SAVED(AB_ADMIT), SAVED(AB_PROPOSAL))));
    const abele_tensor *entry = ab_pass_variable(pass, pass->type, ABELE_DIMS(2, pass->batch, pass->size));
    const abele_activation activation = pass->layer->activation;
    ab_pass_store(pass, abele_tensor_index(entry, 0),
                  ab_is_saved_by_input(activation) ? cell : ab_pass_activate(pass, activation, cell));
    ab_pass_store(pass, abele_tensor_index(entry, 1), before);
    ab_pass_carry(pass, before, cell);
    const abele_tensor *rest = ab_pass_collect(pass, entry);
    ab_pass_close(pass, false);
    return abele_tensor_concat(1, ABELE_TENSORS(gates, rest));
}

/* The output before each step. */
static const abele_tensor *outputs_before(ab_pass *pass, const abele_tensor *outputs)
{
    const abele_tensor *first = pass->layer->initial.output;
    first = abele_tensor_expand(first ? first : ab_pass_state(pass, pass->type, NULL), ABELE_DIMS(0));
    return abele_tensor_slice(abele_tensor_concat(0, ABELE_TENSORS(first, outputs)), 0, 0, pass->length);
}

static const abele_tensor *narrowed(ab_pass *pass, const abele_tensor *state)
{
    return !state || pass->type == pass->wide ? state : ab_pass_state(pass, pass->type, state);
}

static abele_recurrent_gradients run_backward(ab_pass *pass, const abele_recurrent_results *results,
                                              const abele_tensor *at_outputs, abele_recurrent_state at_final)
{
    const abele_recurrent *layer = pass->layer;
    const bool resets_before = layer->cell == ABELE_CELL_GRU;
    const abele_tensor *saved = pass->saved > 0 ? results->saved : NULL, *outputs = NULL;
    const abele_tensor *carried = ab_pass_state(pass, pass->wide, at_final.output);
    step now = {.recurrent = abele_tensor_transpose(ab_pass_matrix(
                    pass, layer->weights.recurrent, 0, resets_before ? AB_PROPOSAL : pass->gates))};
    if (resets_before)
        now.proposing =
            abele_tensor_transpose(ab_pass_matrix(pass, layer->weights.recurrent, AB_PROPOSAL, pass->gates));
    if (layer->cell == ABELE_CELL_LSTM) {
        now.at_cell = ab_pass_state(pass, pass->wide, at_final.cell);
        saved = layer->recomputes ? recompute(pass, saved) : saved;
    } else
        outputs = layer->cell == ABELE_CELL_PLAIN ? results->outputs : outputs_before(pass, results->outputs);

    ab_pass_open(pass);
    read_saved(pass, &now, saved, layer->cell == ABELE_CELL_LSTM ? AB_MOST_SAVED : pass->saved);
    now.output = ab_pass_read(pass, outputs);
    now.attention = ab_pass_read_attention(pass);
    now.at_sums = ab_pass_variable(pass, pass->type, ABELE_DIMS(pass->batch, pass->gates * pass->size));
    now.at_output =
        at_outputs ? ab_pass_map(pass, AB_PLUS(AB_WIDE(carried), AB_WIDE(ab_pass_read(pass, at_outputs))))
                   : carried;
    abele_recurrent_gradients at = {0};
    if (layer->cell == ABELE_CELL_PLAIN)
        ab_pass_carry(pass, carried, plain_step(pass, &now));
    else
        ab_pass_carry(pass, carried,
                      layer->cell == ABELE_CELL_LSTM ? lstm_step(pass, &now)
                                                     : gru_step(pass, &now, &at.attention));
    const abele_tensor *at_sums = ab_pass_collect(pass, now.at_sums);
    ab_pass_close(pass, true);

    at.initial.output = narrowed(pass, carried);
    at.initial.cell = narrowed(pass, now.at_cell);
    at.sums =
        abele_tensor_permute(abele_tensor_reshape_dims(at_sums, 2, 3, ABELE_DIMS(pass->gates, pass->size)),
                             ABELE_DIMS(0, 2, 1, 3));
    if (layer->weights.input) {
        const abele_tensor *weights = ab_pass_matrix(pass, layer->weights.input, 0, pass->gates);
        const abele_tensor *rows = ab_pass_multiply(
            pass, pass->type, abele_tensor_flatten_dims(at_sums, 0, 2), abele_tensor_transpose(weights));
        at.input = abele_tensor_reshape_dims(rows, 0, 1, ABELE_DIMS(pass->length, pass->batch));
    }
    return at;
}

static bool check_results(const ab_pass *pass, const abele_recurrent_results *results)
{
    return ab_pass_expect(pass, "the outputs", results->outputs,
                          ABELE_DIMS(pass->length, pass->batch, pass->size)) &&
           (pass->saved == 0 ||
            ab_pass_expect(pass, "what the forward pass saved", results->saved,
                           ABELE_DIMS(pass->length, pass->saved, pass->batch, pass->size)));
}

static bool check_has_slope(const ab_pass *pass)
{
    return pass->layer->cell != ABELE_CELL_PLAIN || !ab_is_saved_by_input(pass->layer->activation) ||
           ab_fail(ABELE_ERROR_UNSUPPORTED,
                   "%s: a plain cell keeps only its outputs, from which the slope of a GELU or swish cannot "
                   "be told; use another activation",
                   pass->name);
}

bool abele_op_recurrent_gradient(abele_graph *graph, const char *name, const abele_recurrent *layer,
                                 const abele_recurrent_results *results, const abele_tensor *at_outputs,
                                 abele_recurrent_state at_final, abele_recurrent_gradients *gradients,
                                 abele_program **steps)
{
    ab_pass pass;
    if (!ab_given(layer) || !ab_given(results) || !ab_given(gradients) ||
        !ab_pass_begin(&pass, graph, name, layer, results->outputs, steps))
        return false;
    const bool ok = check_results(&pass, results) && check_has_slope(&pass) &&
                    ab_pass_expect_state(&pass, "the gradient at the final state", at_final) &&
                    (!at_outputs || ab_pass_expect(&pass, "the gradient at the outputs", at_outputs,
                                                   ABELE_DIMS(pass.length, pass.batch, pass.size)));
    if (ok)
        *gradients = run_backward(&pass, results, at_outputs, at_final);
    return ab_pass_finish(&pass, ok, steps);
}

/* ---- At the weights. Each matrix has a row for each step and batch entry. ---- */

/* {gates, inputs, size}, for the gates that `at_sums` has. */
static const abele_tensor *at_weights(ab_pass *pass, abele_type type, size_t gates,
                                      const abele_tensor *inputs, const abele_tensor *at_sums)
{
    const abele_tensor *matrix =
        ab_pass_multiply(pass, type, abele_tensor_transpose(ab_pass_dense(pass, inputs)), at_sums);
    return abele_tensor_permute(abele_tensor_reshape_dims(matrix, 1, 2, ABELE_DIMS(gates, pass->size)),
                                ABELE_DIMS(1, 0, 2));
}

static const abele_tensor *at_biases(ab_pass *pass, abele_type type, const abele_tensor *at_sums)
{
    const abele_tensor *totals = ab_pass_variable(pass, type, ABELE_DIMS(pass->gates, pass->size));
    ab_pass_add(pass, abele_op_reduce_into(pass->graph, totals, at_sums,
                                           (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)}));
    return totals;
}

/* What lies past a sequence's length may be anything, and zero times a NaN is not zero. */
static const abele_tensor *live_input(ab_pass *pass)
{
    if (!pass->layer->lengths)
        return pass->layer->input;
    const abele_tensor *numbers = ab_pass_variable(pass, ABELE_UINT32, ABELE_DIMS(pass->length, 1, 1));
    ab_pass_add(pass, abele_op_iota(numbers, 0));
    return ab_pass_map(pass, ABELE_APPLY(SELECT, ABELE_TENSOR(pass->layer->input), ABELE_NUMBER(0),
                                         ABELE_TENSOR(ab_pass_is_live(pass, numbers))));
}

static const abele_tensor *times_reset(ab_pass *pass, const abele_tensor *saved, const abele_tensor *matrix)
{
    const abele_tensor *reset =
        abele_tensor_flatten_dims(abele_tensor_slice(saved, 1, AB_RESET, AB_RESET + 1), 0, 3);
    reset = restored(pass, pass->layer->gate_activation, reset);
    return ab_pass_map(
        pass, ABELE_APPLY(MULTIPLY, ABELE_TENSOR(matrix), ABELE_CAST(pass->type, ABELE_TENSOR(reset))));
}

static abele_recurrent_weights sum_over_steps(ab_pass *pass, abele_type type,
                                              const abele_recurrent_results *results,
                                              const abele_tensor *at_sums)
{
    const abele_cell cell = pass->layer->cell;
    at_sums = ab_pass_dense(
        pass, abele_tensor_reshape(abele_tensor_permute(at_sums, ABELE_DIMS(0, 2, 1, 3)),
                                   ABELE_DIMS(pass->length * pass->batch, pass->gates * pass->size)));
    const abele_tensor *before = abele_tensor_flatten_dims(outputs_before(pass, results->outputs), 0, 2);
    abele_recurrent_weights at = {.biases = at_biases(pass, type, at_sums)};
    if (pass->layer->weights.input)
        at.input =
            at_weights(pass, type, pass->gates, abele_tensor_flatten_dims(live_input(pass), 0, 2), at_sums);
    if (cell < ABELE_CELL_GRU) {
        at.recurrent = at_weights(pass, type, pass->gates, before, at_sums);
        return at;
    }
    const abele_tensor *at_gates = abele_tensor_slice(at_sums, 1, 0, AB_PROPOSAL * pass->size);
    const abele_tensor *at_proposal = ab_pass_gate(pass, at_sums, AB_PROPOSAL);
    if (cell == ABELE_CELL_GRU) {
        const abele_tensor *of_gates = at_weights(pass, type, AB_PROPOSAL, before, at_gates);
        const abele_tensor *of_proposal =
            at_weights(pass, type, 1, times_reset(pass, results->saved, before), at_proposal);
        at.recurrent = abele_tensor_concat(0, ABELE_TENSORS(of_gates, of_proposal));
        return at;
    }
    at_proposal = times_reset(pass, results->saved, at_proposal);
    const abele_tensor *at_products =
        ab_pass_dense(pass, abele_tensor_concat(1, ABELE_TENSORS(at_gates, at_proposal)));
    at.recurrent = at_weights(pass, type, pass->gates, before, at_products);
    const abele_tensor *second = at_biases(pass, type, at_products);
    at.biases = abele_tensor_reshape(abele_tensor_concat(1, ABELE_TENSORS(at.biases, second)),
                                     ABELE_DIMS(pass->gates, 2, pass->size));
    return at;
}

bool abele_op_recurrent_weight_gradient(abele_graph *graph, const char *name, abele_type type,
                                        const abele_recurrent *layer, const abele_recurrent_results *results,
                                        const abele_tensor *at_sums, abele_recurrent_weights *gradients,
                                        abele_program **steps)
{
    ab_pass pass;
    if (!ab_given(layer) || !ab_given(results) || !ab_given(gradients) ||
        !ab_pass_begin(&pass, graph, name, layer, results->outputs, steps))
        return false;
    const bool ok = check_results(&pass, results) && (!layer->weights.input || ab_pass_expect_input(&pass)) &&
                    ab_pass_expect(&pass, "the gradient at the sums", at_sums,
                                   ABELE_DIMS(pass.length, pass.gates, pass.batch, pass.size));
    if (ok)
        *gradients = sum_over_steps(&pass, type, results, at_sums);
    return ab_pass_finish(&pass, ok, steps);
}
