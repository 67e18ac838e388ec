/* The forward pass of a recurrent layer: one product for the inputs of all steps, and then a scan. */
#include "ops/recurrent/pass.h"

typedef struct step {
    const abele_tensor *output, *cell;         /* the state, from the step before */
    const abele_tensor *recurrent, *proposing; /* matrices; the second is that which a GRU resets before */
    const abele_tensor *weighted, *attention;  /* the step's entries */
    const abele_tensor *saved[AB_MOST_SAVED];
    const abele_tensor *inputs[AB_MOST_SAVED]; /* of those activations that are saved by them, or NULL */
} step;

/* A gate's sum, given the part that comes from the output before. */
static const abele_tensor *sum_of(ab_pass *pass, const step *now, size_t gate, const abele_tensor *recurring)
{
    const abele_tensor *bias = abele_tensor_index(pass->layer->weights.biases, gate);
    if (pass->layer->cell == ABELE_CELL_GRU_RESET_AFTER)
        bias = abele_tensor_index(bias, 0);
    return ab_pass_map(pass,
                       AB_PLUS(AB_PLUS(AB_WIDE(recurring), AB_WIDE(ab_pass_gate(pass, now->weighted, gate))),
                               AB_WIDE(bias)));
}

static const abele_tensor *recurring_part(ab_pass *pass, const abele_tensor *product, size_t gate)
{
    const abele_tensor *part = ab_pass_gate(pass, product, gate);
    if (pass->layer->cell != ABELE_CELL_GRU_RESET_AFTER)
        return part;
    const abele_tensor *bias = abele_tensor_index(abele_tensor_index(pass->layer->weights.biases, gate), 1);
    return ab_pass_map(pass, AB_PLUS(AB_WIDE(part), AB_WIDE(bias)));
}

static const abele_tensor *activate_for(ab_pass *pass, step *now, size_t place, abele_activation activation,
                                        const abele_tensor *input)
{
    now->inputs[place] = ab_is_saved_by_input(activation) ? input : NULL;
    return ab_pass_activate(pass, activation, input);
}

static const abele_tensor *activated(ab_pass *pass, step *now, const abele_tensor *product, size_t gate,
                                     abele_activation activation)
{
    return activate_for(pass, now, gate, activation,
                        sum_of(pass, now, gate, recurring_part(pass, product, gate)));
}

/* These two give the new output. */
static const abele_tensor *lstm_step(ab_pass *pass, step *now, const abele_tensor *product)
{
    const abele_recurrent *layer = pass->layer;
    const abele_tensor **saved = now->saved;
    for (size_t gate = 0; gate < pass->gates; gate++)
        saved[gate] = activated(pass, now, product, gate,
                                gate == AB_PROPOSAL ? layer->activation : layer->gate_activation);
    const abele_tensor *cell =
        ab_pass_map(pass, AB_PLUS(AB_TIMES(AB_WIDE(saved[AB_FORGET]), AB_WIDE(now->cell)),
                                  AB_TIMES(AB_WIDE(saved[AB_ADMIT]), AB_WIDE(saved[AB_PROPOSAL]))));
    saved[AB_ACTIVATED_CELL] = activate_for(pass, now, AB_ACTIVATED_CELL, layer->activation, cell);
    saved[AB_CELL_BEFORE] = now->cell;
    ab_pass_carry(pass, now->cell, cell);
    return ab_pass_map(pass, AB_TIMES(AB_WIDE(saved[AB_REVEAL]), AB_WIDE(saved[AB_ACTIVATED_CELL])));
}

static const abele_tensor *gru_step(ab_pass *pass, step *now, const abele_tensor *product)
{
    const abele_tensor **saved = now->saved, *recurring;
    for (size_t gate = AB_RESET; gate <= AB_UPDATE; gate++)
        saved[gate] = activated(pass, now, product, gate, pass->layer->gate_activation);
    const abele_expr *reset = AB_WIDE(saved[AB_RESET]), *before = AB_WIDE(now->output);
    if (now->proposing)
        recurring = ab_pass_multiply(pass, pass->wide,
                                     ab_pass_map(pass, ABELE_CAST(pass->type, AB_TIMES(reset, before))),
                                     now->proposing);
    else {
        saved[AB_RESET_PRODUCT] = recurring_part(pass, product, AB_PROPOSAL);
        recurring = ab_pass_map(pass, AB_TIMES(reset, AB_WIDE(saved[AB_RESET_PRODUCT])));
    }
    saved[AB_PROPOSAL] = activate_for(pass, now, AB_PROPOSAL, pass->layer->activation,
                                      sum_of(pass, now, AB_PROPOSAL, recurring));
    const abele_expr *proposal = AB_WIDE(saved[AB_PROPOSAL]);
    const abele_expr *update = AB_WIDE(ab_pass_attend(pass, saved[AB_UPDATE], now->attention));
    return ab_pass_map(pass, AB_PLUS(proposal, AB_TIMES(update, AB_MINUS(before, proposal))));
}

/* {steps, batch, gates * size} */
static const abele_tensor *weigh_inputs(ab_pass *pass)
{
    const abele_recurrent *layer = pass->layer;
    if (!layer->weights.input)
        return layer->input;
    const abele_tensor *weights = ab_pass_matrix(pass, layer->weights.input, 0, pass->gates);
    const abele_tensor *product =
        ab_pass_sequence(pass, pass->type, ABELE_DIMS(pass->batch, pass->gates * pass->size));
    ab_pass_add(pass, abele_op_matmul_into(abele_tensor_flatten_dims(product, 0, 2),
                                           abele_tensor_flatten_dims(layer->input, 0, 2), weights));
    return product;
}

static abele_recurrent_results run_forward(ab_pass *pass, abele_recurrent_keep keep)
{
    const abele_recurrent *layer = pass->layer;
    const bool resets_before = layer->cell == ABELE_CELL_GRU;
    const abele_tensor *weighted = weigh_inputs(pass);
    step now = {.output = ab_pass_state(pass, pass->type, layer->initial.output)};
    now.recurrent =
        ab_pass_matrix(pass, layer->weights.recurrent, 0, resets_before ? AB_PROPOSAL : pass->gates);
    if (resets_before)
        now.proposing = ab_pass_matrix(pass, layer->weights.recurrent, AB_PROPOSAL, pass->gates);
    if (layer->cell == ABELE_CELL_LSTM)
        now.cell = ab_pass_state(pass, pass->type, layer->initial.cell);

    ab_pass_open(pass);
    now.weighted = ab_pass_read(pass, weighted);
    now.attention = ab_pass_read_attention(pass);
    const abele_tensor *product = ab_pass_multiply(pass, pass->wide, now.output, now.recurrent), *output;
    if (layer->cell == ABELE_CELL_PLAIN)
        output = activated(pass, &now, product, 0, layer->activation);
    else
        output =
            layer->cell == ABELE_CELL_LSTM ? lstm_step(pass, &now, product) : gru_step(pass, &now, product);
    ab_pass_carry(pass, now.output, output);

    abele_recurrent_results results = {.final = {now.output, now.cell}};
    if (keep != ABELE_KEEP_FINAL) {
        const abele_tensor *entry = now.output;
        if (layer->lengths) {
            entry = ab_pass_variable(pass, pass->type, ABELE_DIMS(pass->batch, pass->size));
            ab_pass_store(pass, entry, output);
        }
        results.outputs = ab_pass_collect(pass, entry);
    }
    if (keep == ABELE_KEEP_FOR_GRADIENTS && pass->saved > 0) {
        const abele_tensor *entry =
            ab_pass_variable(pass, pass->type, ABELE_DIMS(pass->saved, pass->batch, pass->size));
        for (size_t i = 0; i < pass->saved; i++)
            ab_pass_store(pass, abele_tensor_index(entry, i), now.inputs[i] ? now.inputs[i] : now.saved[i]);
        results.saved = ab_pass_collect(pass, entry);
    }
    ab_pass_close(pass, false);
    return results;
}

static bool check_biases(const ab_pass *pass)
{
    const abele_tensor *biases = pass->layer->weights.biases;
    return pass->layer->cell == ABELE_CELL_GRU_RESET_AFTER
               ? ab_pass_expect(pass, "the biases", biases, ABELE_DIMS(pass->gates, 2, pass->size))
               : ab_pass_expect(pass, "the biases", biases, ABELE_DIMS(pass->gates, pass->size));
}

bool abele_op_recurrent(abele_graph *graph, const char *name, const abele_recurrent *layer,
                        abele_recurrent_keep keep, abele_recurrent_results *results, abele_program **steps)
{
    if ((size_t)keep > ABELE_KEEP_FOR_GRADIENTS)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%d is not an abele_recurrent_keep", (int)keep);
    ab_pass pass;
    if (!ab_given(layer) || !ab_given(results) ||
        !ab_pass_begin(&pass, graph, name, layer, layer->input, steps))
        return false;
    const bool ok = ab_pass_expect_input(&pass) && check_biases(&pass);
    if (ok)
        *results = run_forward(&pass, keep);
    return ab_pass_finish(&pass, ok, steps);
}
