/* LSTMs and GRUs as PopLibs passes them, turned into the layers of abele/ops/recurrent.h and back. */
#include "ops/common.h"
#include "ops/map/expressions.h"

#include <abele/popnn_recurrent.h>

#define MOST_GATES 4

/* ---- The order of the gates ---- */

static size_t gates_of(abele_cell cell)
{
    return cell == ABELE_CELL_LSTM ? 4 : 3;
}

static bool check_order(const abele_popnn_layer *given)
{
    if (!ab_given(given))
        return false;
    if (given->struct_size != sizeof *given)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "a layer's struct_size is %zu; set it to sizeof(abele_popnn_layer)",
                       given->struct_size);
    const size_t gates = gates_of(given->layer.cell);
    unsigned named = 0;
    for (size_t place = 0; given->gate_count == gates && place < gates; place++)
        named |= given->gates[place] < gates ? 1U << given->gates[place] : 0;
    return named == (1U << gates) - 1 ||
           ab_fail(ABELE_ERROR_ARGUMENT, "cellOrder must name each of the %zu gates once", gates);
}

/* Moves the gates along `dim` into the caller's order, or out of it. A tensor without an entry for each gate
 * is left for the layer to refuse. */
static const abele_tensor *reordered(const abele_popnn_layer *given, bool for_caller,
                                     const abele_tensor *tensor, size_t dim)
{
    if (abele_tensor_rank(tensor) <= dim || abele_tensor_shape(tensor)[dim] != given->gate_count)
        return tensor;
    const abele_tensor *parts[MOST_GATES];
    bool moves = false;
    for (size_t place = 0; place < given->gate_count; place++) {
        const size_t gate = given->gates[place], from = for_caller ? gate : place;
        parts[for_caller ? place : gate] = abele_tensor_slice(tensor, dim, from, from + 1);
        moves |= gate != place;
    }
    return moves ? abele_tensor_concat(dim, given->gate_count, parts) : tensor;
}

static abele_recurrent_weights reordered_weights(const abele_popnn_layer *given, bool for_caller,
                                                 abele_recurrent_weights weights)
{
    return (abele_recurrent_weights){reordered(given, for_caller, weights.input, 0),
                                     reordered(given, for_caller, weights.recurrent, 0),
                                     reordered(given, for_caller, weights.biases, 0)};
}

const abele_tensor *abele_popnn_add_gate_weights(abele_graph *graph, const char *name,
                                                 const abele_popnn_layer *given, size_t rows)
{
    if (!check_order(given))
        return NULL;
    const abele_tensor *matrix =
        ab_add_spread(graph, name, given->type, ABELE_DIMS(rows, given->gate_count, given->sizes.size));
    return reordered(given, true, abele_tensor_permute(matrix, ABELE_DIMS(1, 0, 2)), 0);
}

/* ---- Shapes. A tensor with another number of elements is left for the layer to refuse. ---- */

static const abele_tensor *as_state(abele_popnn_layer_sizes sizes, const abele_tensor *tensor)
{
    return tensor && abele_tensor_count(tensor) == sizes.batch * sizes.size
               ? abele_tensor_reshape(tensor, ABELE_DIMS(sizes.batch, sizes.size))
               : tensor;
}

static const abele_tensor *as_sequence(abele_popnn_layer_sizes sizes, size_t width,
                                       const abele_tensor *tensor)
{
    if (!tensor || abele_tensor_count(tensor) != sizes.steps * sizes.batch * width)
        return tensor;
    if (sizes.steps != sizes.batch && AB_MIN(sizes.steps, sizes.batch) > 1 &&
        ab_has_shape(tensor, ABELE_DIMS(sizes.batch, sizes.steps, width)))
        abele_warn_once(
            "a recurrent layer takes sequences of {steps, batch, size}, here {%zu, %zu, %zu}, but was given "
            "{%zu, %zu, %zu}, which is reshaped and not transposed; use dimShuffle({1, 0, 2})",
            sizes.steps, sizes.batch, width, sizes.batch, sizes.steps, width);
    return abele_tensor_reshape(tensor, ABELE_DIMS(sizes.steps, sizes.batch, width));
}

static bool open_layer(const abele_popnn_layer *given, abele_recurrent *layer)
{
    if (!check_order(given))
        return false;
    *layer = given->layer;
    layer->takes_slopes_at_outputs = true;
    layer->weights = reordered_weights(given, false, layer->weights);
    layer->input = as_sequence(given->sizes, given->sizes.inputs, layer->input);
    layer->initial.output = as_state(given->sizes, layer->initial.output);
    layer->initial.cell = as_state(given->sizes, layer->initial.cell);
    if (!layer->attention)
        return true;
    layer->attention = abele_tensor_transpose(layer->attention);
    return layer->attention != NULL;
}

/* ---- Intermediates: what the layer saves, and among them its outputs unless the caller has those ---- */

static size_t place_of_outputs(const abele_recurrent *layer)
{
    return gates_of(layer->cell) + (layer->cell == ABELE_CELL_LSTM && !layer->recomputes ? 2 : 0);
}

static const abele_tensor *with_outputs(const abele_recurrent_results *results, size_t place)
{
    const abele_tensor *saved = results->saved;
    return abele_tensor_concat(
        1, ABELE_TENSORS(abele_tensor_slice(saved, 1, 0, place),
                         abele_tensor_expand(results->outputs, ABELE_DIMS(1)),
                         abele_tensor_slice(saved, 1, place, abele_tensor_shape(saved)[1])));
}

static bool open_results(const abele_popnn_layer *given, const abele_popnn_layer_results *forward,
                         abele_recurrent_results *results)
{
    if (!ab_given(forward) || !ab_given(forward->intermediates))
        return false;
    const abele_tensor *all = forward->intermediates;
    *results = (abele_recurrent_results){.saved = all};
    if (given->gives_all_outputs) {
        results->outputs = as_sequence(given->sizes, given->sizes.size, forward->output);
        return true;
    }
    const size_t place = place_of_outputs(&given->layer);
    results->outputs = abele_tensor_squeeze(abele_tensor_slice(all, 1, place, place + 1), ABELE_DIMS(1));
    if (!results->outputs)
        return false;
    results->saved = abele_tensor_concat(
        1, ABELE_TENSORS(abele_tensor_slice(all, 1, 0, place),
                         abele_tensor_slice(all, 1, place + 1, abele_tensor_shape(all)[1])));
    return results->saved != NULL;
}

/* ---- Passes ---- */

static bool leave_out_input(abele_graph *graph, const char *name, const abele_popnn_layer *given,
                            abele_recurrent *layer)
{
    const abele_popnn_layer_sizes sizes = given->sizes;
    layer->weights.input = NULL;
    layer->input = abele_graph_add_constant(
        graph, name, given->type, ABELE_DIMS(sizes.steps, sizes.batch, given->gate_count * sizes.size),
        ABELE_SCALAR(0));
    return abele_graph_map_linearly(graph, layer->input, NULL);
}

bool abele_popnn_layer_forward(abele_graph *graph, const char *name, const abele_popnn_layer *given,
                               bool keeps_intermediates, abele_popnn_layer_results *forward,
                               abele_program **steps)
{
    abele_recurrent layer;
    if (!ab_given(forward) || !open_layer(given, &layer) ||
        (given->ignores_input && !leave_out_input(graph, name, given, &layer)))
        return false;
    const abele_recurrent_keep outputs = given->gives_all_outputs ? ABELE_KEEP_OUTPUTS : ABELE_KEEP_FINAL;
    abele_recurrent_results results;
    if (!abele_op_recurrent(graph, name, &layer, keeps_intermediates ? ABELE_KEEP_FOR_GRADIENTS : outputs,
                            &results, steps))
        return false;
    *forward = (abele_popnn_layer_results){.output = given->gives_all_outputs ? results.outputs
                                                                              : results.final.output,
                                           .cell = results.final.cell};
    if (!keeps_intermediates)
        return true;
    forward->intermediates =
        given->gives_all_outputs ? results.saved : with_outputs(&results, place_of_outputs(&layer));
    return forward->intermediates != NULL;
}

bool abele_popnn_layer_backward(abele_graph *graph, const char *name, const abele_popnn_layer *given,
                                const abele_popnn_layer_results *forward, const abele_tensor *at_output,
                                abele_recurrent_state at_final, bool wants_input,
                                abele_recurrent_gradients *gradients, abele_program **steps)
{
    abele_recurrent layer;
    abele_recurrent_results results;
    if (!ab_given(at_output) || !open_layer(given, &layer) || !open_results(given, forward, &results))
        return false;
    if (!wants_input)
        layer.weights.input = NULL;
    const abele_popnn_layer_sizes sizes = given->sizes;
    const abele_tensor *at_outputs = NULL;
    at_final = (abele_recurrent_state){as_state(sizes, at_final.output), as_state(sizes, at_final.cell)};
    if (given->gives_all_outputs) {
        at_outputs = as_sequence(sizes, sizes.size, at_output);
    } else if (at_final.output) { /* the one output is also the final state's */
        const abele_expr *both =
            AB_PLUS(ABELE_TENSOR(at_final.output), ABELE_TENSOR(as_state(sizes, at_output)));
        at_final.output = abele_op_map(graph, name, both, steps);
        if (!at_final.output)
            return false;
    } else {
        at_final.output = as_state(sizes, at_output);
    }
    if (!abele_op_recurrent_gradient(graph, name, &layer, &results, at_outputs, at_final, gradients, steps))
        return false;
    if (layer.cell == ABELE_CELL_LSTM)
        gradients->sums = reordered(given, true, gradients->sums, 1);
    if (gradients->attention)
        gradients->attention = abele_tensor_transpose(gradients->attention);
    return true;
}

bool abele_popnn_layer_weight_gradient(abele_graph *graph, const char *name, abele_type type,
                                       const abele_popnn_layer *given,
                                       const abele_popnn_layer_results *forward, const abele_tensor *at_sums,
                                       abele_recurrent_weights *gradients, abele_program **steps)
{
    abele_recurrent layer;
    abele_recurrent_results results;
    if (!open_layer(given, &layer) || !open_results(given, forward, &results))
        return false;
    if (layer.cell == ABELE_CELL_LSTM)
        at_sums = reordered(given, false, at_sums, 1);
    if (!abele_op_recurrent_weight_gradient(graph, name, type, &layer, &results, at_sums, gradients, steps))
        return false;
    *gradients = reordered_weights(given, true, *gradients);
    return true;
}
