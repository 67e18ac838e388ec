/* See pass.h. */
#include "ops/recurrent/pass.h"

#include "ops/indices.h"

#include <string.h>

static const struct {
    const char *name;
    size_t gates, saved;
} cells[] = {[ABELE_CELL_PLAIN] = {"rnn", 1, 0},
             [ABELE_CELL_LSTM] = {"lstm", 4, AB_MOST_SAVED},
             [ABELE_CELL_GRU] = {"gru", 3, 3},
             [ABELE_CELL_GRU_RESET_AFTER] = {"gru", 3, 4}};

/* ---- Checks ---- */

bool ab_pass_expect(const ab_pass *pass, const char *role, const abele_tensor *tensor, size_t rank,
                    const size_t *shape)
{
    return ab_expect(pass->name, role, tensor, pass->type, rank, shape);
}

bool ab_pass_expect_state(const ab_pass *pass, const char *role, abele_recurrent_state state)
{
    if (state.cell && pass->layer->cell != ABELE_CELL_LSTM)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: only an LSTM has a cell in %s", pass->name, role);
    return (!state.output || ab_pass_expect(pass, role, state.output, ABELE_DIMS(pass->batch, pass->size))) &&
           (!state.cell || ab_pass_expect(pass, role, state.cell, ABELE_DIMS(pass->batch, pass->size)));
}

bool ab_pass_expect_input(const ab_pass *pass)
{
    const abele_tensor *weights = pass->layer->weights.input;
    const size_t width = weights ? abele_tensor_shape(weights)[1] : pass->gates * pass->size;
    return ab_pass_expect(pass, "the input", pass->layer->input,
                          ABELE_DIMS(pass->length, pass->batch, width));
}

static bool check_has_three_dims(const char *name, const char *role, const abele_tensor *tensor)
{
    if (!tensor)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: %s must not be null", name, role);
    if (!ab_is_floating(abele_tensor_type(tensor)))
        return ab_fail(ABELE_ERROR_TYPE, "%s: %s must be half, float or double, not %s", name, role,
                       ab_operand_phrase(tensor).text);
    return abele_tensor_rank(tensor) == 3 ||
           ab_fail(ABELE_ERROR_SHAPE, "%s: %s must have 3 dimensions, unlike %s", name, role,
                   ab_operand_phrase(tensor).text);
}

static bool check_layer(const ab_pass *pass)
{
    const abele_recurrent *layer = pass->layer;
    const abele_tensor *input = layer->weights.input, *lengths = layer->lengths;
    if (lengths && (!ab_is_index_type(abele_tensor_type(lengths)) ||
                    (abele_tensor_count(lengths) != 1 && abele_tensor_count(lengths) != pass->batch)))
        return ab_fail(ab_is_index_type(abele_tensor_type(lengths)) ? ABELE_ERROR_SHAPE : ABELE_ERROR_TYPE,
                       "%s: the lengths must be 1 or %zu integers, not %s", pass->name, pass->batch,
                       ab_operand_phrase(lengths).text);
    if (layer->attention && layer->cell < ABELE_CELL_GRU)
        return ab_fail(ABELE_ERROR_ARGUMENT, "%s: only a GRU takes attention", pass->name);
    return ab_pass_expect(pass, "the recurrent weights", layer->weights.recurrent,
                          ABELE_DIMS(pass->gates, pass->size, pass->size)) &&
           (!input || (check_has_three_dims(pass->name, "the input weights", input) &&
                       ab_pass_expect(pass, "the input weights", input,
                                      ABELE_DIMS(pass->gates, abele_tensor_shape(input)[1], pass->size)))) &&
           (!layer->attention ||
            ab_pass_expect(pass, "the attention", layer->attention, ABELE_DIMS(pass->length, pass->batch))) &&
           ab_pass_expect_state(pass, "the initial state", layer->initial);
}

bool ab_pass_begin(ab_pass *pass, abele_graph *graph, const char *name, const abele_recurrent *layer,
                   const abele_tensor *sequence, abele_program **steps)
{
    if (!ab_given(graph) || !ab_given(steps) || !ab_given(*steps))
        return false;
    if (layer->struct_size != sizeof *layer)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "a layer's struct_size is %zu; set it to sizeof(abele_recurrent)", layer->struct_size);
    if ((size_t)layer->cell >= AB_COUNT_OF(cells))
        return ab_fail(ABELE_ERROR_ARGUMENT, "there is no kind of cell number %d", (int)layer->cell);
    name = name ? name : cells[layer->cell].name;
    if (!check_has_three_dims(name, "a sequence", sequence) ||
        !check_has_three_dims(name, "the recurrent weights", layer->weights.recurrent))
        return false;
    const bool recomputes = layer->cell == ABELE_CELL_LSTM && layer->recomputes;
    *pass = (ab_pass){.graph = graph,
                      .name = name,
                      .layer = layer,
                      .type = abele_tensor_type(sequence),
                      .wide = ab_working_type(abele_tensor_type(sequence)),
                      .length = abele_tensor_shape(sequence)[0],
                      .batch = abele_tensor_shape(sequence)[1],
                      .size = abele_tensor_shape(layer->weights.recurrent)[2],
                      .gates = cells[layer->cell].gates,
                      .saved = recomputes ? cells[layer->cell].gates : cells[layer->cell].saved,
                      .into = &pass->work};
    if (!check_layer(pass))
        return false;
    pass->work = abele_program_sequence(0, NULL);
    return true;
}

bool ab_pass_finish(ab_pass *pass, bool ok, abele_program **steps)
{
    if (ok)
        return ab_add_named(steps, pass->name, pass->work);
    abele_program_release(pass->work);
    return false;
}

/* ---- Work ---- */

void ab_pass_add(ab_pass *pass, abele_program *step)
{
    *pass->into = abele_program_append(*pass->into, step);
}

/* Makes the whole pass fail if an operator has. */
static const abele_tensor *noted(ab_pass *pass, const abele_tensor *result)
{
    if (!result)
        ab_pass_add(pass, NULL);
    return result;
}

const abele_tensor *ab_pass_variable(ab_pass *pass, abele_type type, size_t rank, const size_t *shape)
{
    return noted(pass, ab_add_spread(pass->graph, pass->name, type, rank, shape));
}

const abele_tensor *ab_pass_map(ab_pass *pass, const abele_expr *expr)
{
    return noted(pass, abele_op_map(pass->graph, pass->name, expr, pass->into));
}

const abele_tensor *ab_pass_activate(ab_pass *pass, abele_activation activation, const abele_tensor *tensor)
{
    return noted(pass, abele_op_activate(pass->graph, pass->name, activation, tensor, pass->into));
}

const abele_tensor *ab_pass_multiply(ab_pass *pass, abele_type type, const abele_tensor *a,
                                     const abele_tensor *b)
{
    return noted(pass, abele_op_matmul(pass->graph, pass->name, type, a, b, pass->into));
}

const abele_tensor *ab_pass_sequence(ab_pass *pass, abele_type type, size_t rank, const size_t *shape)
{
    size_t whole[ABELE_MAX_RANK] = {pass->length};
    memcpy(whole + 1, shape, rank * sizeof *whole);
    if (pass->length == 0)
        return ab_pass_variable(pass, type, rank + 1, whole);
    const abele_slicing by_step = {.dim_count = ABELE_DIMS(0)};
    return noted(pass, abele_graph_add_sliceable(pass->graph, pass->name, type, rank + 1, whole, &by_step));
}

const abele_tensor *ab_pass_dense(ab_pass *pass, const abele_tensor *tensor)
{
    if (!tensor || abele_tensor_is_contiguous(tensor))
        return tensor;
    const abele_tensor *copy = ab_pass_variable(pass, abele_tensor_type(tensor), abele_tensor_rank(tensor),
                                                abele_tensor_shape(tensor));
    ab_pass_add(pass, abele_program_copy(tensor, copy));
    return copy;
}

const abele_tensor *ab_pass_matrix(ab_pass *pass, const abele_tensor *weights, size_t begin, size_t end)
{
    const abele_tensor *rows =
        abele_tensor_permute(abele_tensor_slice(weights, 0, begin, end), ABELE_DIMS(1, 0, 2));
    return ab_pass_dense(pass, abele_tensor_flatten_dims(rows, 1, 3));
}

const abele_tensor *ab_pass_state(ab_pass *pass, abele_type type, const abele_tensor *initial)
{
    const abele_tensor *state = ab_pass_variable(pass, type, ABELE_DIMS(pass->batch, pass->size));
    ab_pass_add(pass, initial ? abele_op_convert(initial, state) : abele_op_fill(state, ABELE_SCALAR(0)));
    return state;
}

const abele_tensor *ab_pass_gate(const ab_pass *pass, const abele_tensor *matrix, size_t gate)
{
    return abele_tensor_slice(matrix, 1, gate * pass->size, (gate + 1) * pass->size);
}

const abele_tensor *ab_pass_attend(ab_pass *pass, const abele_tensor *gate, const abele_tensor *attention)
{
    return attention
               ? ab_pass_map(pass, AB_TIMES(AB_WIDE(gate), AB_MINUS(ABELE_NUMBER(1), AB_WIDE(attention))))
               : gate;
}

const abele_tensor *ab_pass_is_live(ab_pass *pass, const abele_tensor *step)
{
    const abele_tensor *lengths = pass->layer->lengths;
    lengths = abele_tensor_reshape(lengths, ABELE_DIMS(abele_tensor_count(lengths), 1));
    return ab_pass_map(pass, ABELE_APPLY(LESS, ABELE_CAST(ABELE_INT64, ABELE_TENSOR(step)),
                                         ABELE_CAST(ABELE_INT64, ABELE_TENSOR(lengths))));
}

/* ---- The loop ---- */

void ab_pass_open(ab_pass *pass)
{
    pass->counter = ab_pass_variable(pass, ABELE_UINT32, ABELE_DIMS(1));
    pass->body = abele_program_sequence(0, NULL);
    pass->into = &pass->body;
    pass->input_count = pass->output_count = 0;
    if (pass->layer->lengths)
        pass->is_live = ab_pass_is_live(pass, pass->counter);
}

void ab_pass_close(ab_pass *pass, bool reverse)
{
    ab_pass_flush(pass);
    const abele_scan scan = {sizeof scan,   pass->length,         reverse,
                             pass->counter, pass->layer->lengths, pass->input_count,
                             pass->inputs,  pass->output_count,   pass->outputs};
    pass->into = &pass->work;
    ab_pass_add(pass, abele_op_scan(pass->graph, pass->name, &scan, pass->body));
    pass->body = NULL;
    pass->is_live = NULL;
}

const abele_tensor *ab_pass_read(ab_pass *pass, const abele_tensor *sequence)
{
    if (!sequence)
        return NULL;
    const abele_tensor *entry = ab_pass_variable(
        pass, abele_tensor_type(sequence), abele_tensor_rank(sequence) - 1, abele_tensor_shape(sequence) + 1);
    pass->inputs[pass->input_count++] = (abele_scanned){sequence, entry};
    return entry;
}

const abele_tensor *ab_pass_read_attention(ab_pass *pass)
{
    const abele_tensor *attention = pass->layer->attention;
    return attention ? ab_pass_read(pass, abele_tensor_expand(attention, ABELE_DIMS(2))) : NULL;
}

const abele_tensor *ab_pass_collect(ab_pass *pass, const abele_tensor *entry)
{
    if (!entry)
        return NULL;
    const abele_tensor *sequence =
        ab_pass_sequence(pass, abele_tensor_type(entry), abele_tensor_rank(entry), abele_tensor_shape(entry));
    pass->work =
        abele_program_append(pass->work, pass->layer->lengths ? abele_op_fill(sequence, ABELE_SCALAR(0))
                                                              : abele_program_write_undef(sequence));
    pass->outputs[pass->output_count++] = (abele_scanned){sequence, entry};
    return sequence;
}

/* `value` in `type` for the live sequences, and `otherwise` for the rest. */
static const abele_tensor *where_live(ab_pass *pass, abele_type type, const abele_tensor *value,
                                      const abele_expr *otherwise)
{
    const abele_expr *cast = ABELE_CAST(type, ABELE_TENSOR(value));
    if (pass->is_live)
        return ab_pass_map(pass, ABELE_APPLY(SELECT, cast, otherwise, ABELE_TENSOR(pass->is_live)));
    return abele_tensor_type(value) == type ? value : ab_pass_map(pass, cast);
}

const abele_tensor *ab_pass_masked(ab_pass *pass, const abele_tensor *value)
{
    return where_live(pass, pass->type, value, ABELE_NUMBER(0));
}

void ab_pass_store(ab_pass *pass, const abele_tensor *to, const abele_tensor *value)
{
    pass->values[pass->store_count] = ab_pass_masked(pass, value);
    pass->targets[pass->store_count++] = to;
}

void ab_pass_carry(ab_pass *pass, const abele_tensor *state, const abele_tensor *value)
{
    pass->values[pass->store_count] = where_live(pass, abele_tensor_type(state), value, ABELE_TENSOR(state));
    pass->targets[pass->store_count++] = state;
}

void ab_pass_flush(ab_pass *pass)
{
    abele_expr leaves[AB_MOST_STORES];
    const abele_expr *exprs[AB_MOST_STORES];
    for (size_t i = 0; i < pass->store_count; i++) {
        leaves[i] = *ABELE_TENSOR(pass->values[i]);
        exprs[i] = &leaves[i];
    }
    if (pass->store_count > 0)
        ab_pass_add(pass, abele_op_assign_all(pass->store_count, pass->targets, exprs));
    pass->store_count = 0;
}
