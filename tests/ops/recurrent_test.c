/* Scans, and recurrent layers: their outputs against plain loops, and their gradients against those loops'
 * finite differences. */
#include "ops/numbers.h"

#include <abele/ops/recurrent.h>

enum { MOST = 5, MOST_GATES = 4 };

/* What the outputs depend on, and after them the weights of the outputs and the final state in a loss. */
enum { INPUT, INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIASES, OUTPUT, CELL, ATTENTION, ARGUMENTS };
enum { AT_OUTPUTS = ARGUMENTS, AT_OUTPUT, AT_CELL, OPERANDS };

typedef struct problem {
    abele_recurrent layer;
    size_t steps, batch, inputs, size, gates, lengths[MOST];
    operand operands[OPERANDS]; /* some are absent */
} problem;

static double value_of(const problem *p, size_t which, size_t index)
{
    return p->operands[which].tensor ? p->operands[which].values[index] : 0;
}

static void activate(abele_activation activation, size_t count, double *x)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += exp(x[i]);
    for (size_t i = 0; i < count; i++)
        x[i] = activation == ABELE_TANH      ? tanh(x[i])
               : activation == ABELE_SIGMOID ? 1 / (1 + exp(-x[i]))
               : activation == ABELE_SWISH   ? x[i] / (1 + exp(-x[i]))
               : activation == ABELE_GELU    ? x[i] * erfc(-x[i] / sqrt(2)) / 2
               : activation == ABELE_SOFTMAX ? exp(x[i]) / total
                                             : fmin(fmax(x[i] / 5 + 0.5, 0), 1);
}

/* `row` counts steps and batch entries. */
static void run_gate(const problem *p, size_t row, size_t gate, const double *h, const double *reset,
                     double *out)
{
    const bool after = p->layer.cell == ABELE_CELL_GRU_RESET_AFTER;
    const size_t n = p->size;
    for (size_t j = 0; j < n; j++) {
        double recurring = after ? value_of(p, BIASES, (2 * gate + 1) * n + j) : 0;
        for (size_t i = 0; i < n; i++)
            recurring += h[i] * (reset && !after ? reset[i] : 1) *
                         value_of(p, RECURRENT_WEIGHTS, (gate * n + i) * n + j);
        out[j] =
            recurring * (reset && after ? reset[j] : 1) + value_of(p, BIASES, (after ? 2 : 1) * gate * n + j);
        for (size_t i = 0; i < p->inputs; i++)
            out[j] += value_of(p, INPUT, row * p->inputs + i) *
                      value_of(p, INPUT_WEIGHTS, (gate * p->inputs + i) * n + j);
    }
    activate(gate == 2 || p->gates == 1 ? p->layer.activation : p->layer.gate_activation, n, out);
}

static void run_step(const problem *p, size_t row, double *h, double *cell)
{
    double g[MOST_GATES][MOST] = {{0}};
    for (size_t gate = 0; gate < p->gates; gate++)
        run_gate(p, row, gate, h, p->gates == 3 && gate == 2 ? g[0] : NULL, g[gate]);
    for (size_t j = 0; j < p->size; j++) {
        const double update = g[1][j] * (1 - value_of(p, ATTENTION, row));
        if (p->gates == 4)
            h[j] = cell[j] = g[0][j] * cell[j] + g[1][j] * g[2][j];
        else
            h[j] = p->gates == 1 ? g[0][j] : update * h[j] + (1 - update) * g[2][j];
    }
    if (p->gates == 4) {
        activate(p->layer.activation, p->size, h);
        for (size_t j = 0; j < p->size; j++)
            h[j] *= g[3][j];
    }
}

/* Gives the loss. `results` receives the outputs, the final output and the final cell. */
static double run_layer(const problem *p, double *results)
{
    const size_t state = p->batch * p->size;
    double loss = 0, *h = results + p->steps * state, *cell = h + state;
    for (size_t i = 0; i < state; i++) {
        h[i] = value_of(p, OUTPUT, i);
        cell[i] = value_of(p, CELL, i);
    }
    for (size_t row = 0; row < p->steps * p->batch; row++) {
        const size_t entry = row % p->batch;
        const bool is_live = row / p->batch < p->lengths[entry];
        if (is_live)
            run_step(p, row, h + entry * p->size, cell + entry * p->size);
        for (size_t j = 0; j < p->size; j++) {
            results[row * p->size + j] = is_live ? h[entry * p->size + j] : 0;
            loss += results[row * p->size + j] * value_of(p, AT_OUTPUTS, row * p->size + j);
        }
    }
    for (size_t i = 0; i < state; i++)
        loss += h[i] * value_of(p, AT_OUTPUT, i) + cell[i] * value_of(p, AT_CELL, i);
    return loss;
}

static const abele_tensor *add_lengths(abele_graph *graph, generator *random, problem *p)
{
    const size_t kind = random_below(random, 3);
    const operand lengths = any_operand(graph, random, ABELE_INT32, 0, (int)p->steps + 1, 1,
                                        ABELE_DIMS(kind == 2 ? p->batch : 1));
    for (size_t entry = 0; entry < p->batch; entry++)
        p->lengths[entry] = kind == 0 ? p->steps : (size_t)lengths.values[kind == 2 ? entry : 0];
    for (size_t i = 0; i < p->steps * p->batch * p->inputs; i++)
        if (i / p->inputs / p->batch >= p->lengths[i / p->inputs % p->batch])
            p->operands[INPUT].values[i] = NAN;
    load_operand(graph, p->operands[INPUT]);
    free(lengths.values);
    return kind == 0 ? NULL : lengths.tensor;
}

static problem any_problem(abele_graph *graph, generator *random, abele_type type)
{
    const abele_cell cell = (abele_cell)random_below(random, 4);
    const size_t steps = 1 + random_below(random, 4), batch = 1 + random_below(random, 3);
    const size_t inputs = 1 + random_below(random, MOST), size = 1 + random_below(random, MOST);
    problem p = {.steps = steps, batch, inputs, size, (size_t[]){1, 4, 3, 3}[cell]};
    operand *o = p.operands;
#define ANY(most, ...) any_operand(graph, random, type, -(most), most, 1. / 64, ABELE_DIMS(__VA_ARGS__))
#define PERHAPS(condition, value) ((condition) && random_below(random, 4) ? (value) : (operand){0})
    o[INPUT] = ANY(255, steps, batch, inputs);
    o[INPUT_WEIGHTS] = ANY(63, p.gates, inputs, size);
    o[RECURRENT_WEIGHTS] = ANY(63, p.gates, size, size);
    o[BIASES] = cell == ABELE_CELL_GRU_RESET_AFTER ? ANY(63, p.gates, 2, size) : ANY(63, p.gates, size);
    o[OUTPUT] = PERHAPS(true, ANY(63, batch, size));
    o[CELL] = PERHAPS(p.gates == 4, ANY(63, batch, size));
    o[ATTENTION] =
        PERHAPS(p.gates == 3, any_operand(graph, random, type, 0, 4, 0.25, ABELE_DIMS(steps, batch)));
    o[AT_OUTPUTS] = PERHAPS(true, ANY(63, steps, batch, size));
    o[AT_OUTPUT] = PERHAPS(true, ANY(63, batch, size));
    o[AT_CELL] = PERHAPS(p.gates == 4, ANY(63, batch, size));

    /* A half near a corner of the hard sigmoid may round to its other side. */
    const abele_activation activations[] = {ABELE_TANH, ABELE_SIGMOID, ABELE_SOFTMAX, ABELE_HARD_SIGMOID};
    const size_t choices = type == ABELE_HALF ? 3 : 4;
    p.layer =
        (abele_recurrent){sizeof p.layer,
                          cell,
                          .weights = {o[INPUT_WEIGHTS].tensor, o[RECURRENT_WEIGHTS].tensor, o[BIASES].tensor},
                          .input = o[INPUT].tensor,
                          .initial = {o[OUTPUT].tensor, o[CELL].tensor},
                          .attention = o[ATTENTION].tensor};
    p.layer.activation = activations[random_below(random, choices)];
    p.layer.gate_activation = activations[1 + random_below(random, choices - 1)];
    /* These have no bound, so they would soon outgrow a half. */
    if (cell != ABELE_CELL_PLAIN && type == ABELE_DOUBLE && random_below(random, 2))
        p.layer.activation = ABELE_GELU;
    if (cell != ABELE_CELL_PLAIN && type == ABELE_DOUBLE && steps < 3 && random_below(random, 2))
        p.layer.gate_activation = ABELE_SWISH;
    p.layer.recomputes = random_below(random, 2);
    p.layer.lengths = add_lengths(graph, random, &p);
    return p;
}

static const abele_tensor *followed_by(const abele_tensor *all, const abele_tensor *more)
{
    return abele_tensor_concat(0, ABELE_TENSORS(all, abele_tensor_flatten(more)));
}

static void check_layer(abele_graph *graph, generator *random)
{
    const abele_type type = any_floating_type(random);
    problem p = any_problem(graph, random, type);
    const operand *o = p.operands;
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_recurrent_results results;
    abele_recurrent_gradients at = {0};
    abele_recurrent_weights at_weights = {0};
    assert_ok(abele_op_recurrent(graph, NULL, &p.layer, ABELE_KEEP_FOR_GRADIENTS, &results, &steps));
    assert_ok(abele_op_recurrent_gradient(graph, NULL, &p.layer, &results, o[AT_OUTPUTS].tensor,
                                          (abele_recurrent_state){o[AT_OUTPUT].tensor, o[AT_CELL].tensor},
                                          &at, &steps));
    assert_ok(abele_op_recurrent_weight_gradient(graph, NULL, type, &p.layer, &results, at.sums, &at_weights,
                                                 &steps));

    double expected[1024], spare[1024];
    run_layer(&p, expected);
    const abele_tensor *all = followed_by(abele_tensor_flatten(results.outputs), results.final.output);
    all = p.gates == 4 ? followed_by(all, results.final.cell) : all;
    const abele_tensor *gradients[ARGUMENTS] = {at.input,          at_weights.input,  at_weights.recurrent,
                                                at_weights.biases, at.initial.output, at.initial.cell,
                                                at.attention};
    for (size_t which = 0; which < ARGUMENTS; which++) {
        if (!o[which].tensor)
            continue;
        for (size_t i = 0; i < abele_tensor_count(o[which].tensor); i++) {
            const double value = o[which].values[i], change = 1e-6;
            o[which].values[i] = value + change;
            const double above = run_layer(&p, spare);
            o[which].values[i] = value - change;
            expected[abele_tensor_count(all) + i] = (above - run_layer(&p, spare)) / (2 * change);
            o[which].values[i] = value;
        }
        all = followed_by(all, gradients[which]);
    }

    double *found = numbers_after(graph, steps, all);
    const double tolerance = type == ABELE_HALF ? 2e-2 : type == ABELE_FLOAT ? 2e-5 : 1e-7;
    for (size_t i = 0; i < abele_tensor_count(all); i++)
        if (!(fabs(found[i] - expected[i]) <= tolerance * fmax(1, fabs(expected[i]))))
            fail_msg("cell %d of %s: number %zu is %g, not %g", p.layer.cell, abele_type_name(type), i,
                     found[i], expected[i]);
    free(found);
    free_each_operand(OPERANDS, o);
    abele_program_release(steps);
}

static void layers_and_gradients_match_plain_loops(void **state)
{
    (void)state;
    for_seeds(150, check_layer);
}

/* Running totals of 0 to 4, over a sequence that starts with those numbers too. */
static void check_totals(abele_graph *graph, bool reverse, int limit, const int32_t *expected)
{
    const abele_tensor *numbers = add_counting(graph, "numbers", ABELE_INT32, ABELE_DIMS(5));
    const abele_tensor *entry = add_counting(graph, "entry", ABELE_INT32, 0, NULL);
    const abele_tensor *total = add_counting(graph, "total", ABELE_INT32, ABELE_DIMS(1));
    const abele_tensor *limits = add_counting(graph, "limits", ABELE_INT32, ABELE_DIMS((size_t)limit + 1));
    const abele_scan scan = {sizeof scan,
                             5,
                             reverse,
                             add_counting(graph, "counter", ABELE_UINT32, 0, NULL),
                             limit > 0 ? limits : NULL,
                             1,
                             &(abele_scanned){numbers, entry},
                             1,
                             &(abele_scanned){numbers, total}};
    abele_program *add = abele_op_assign(total, ABELE_APPLY(ADD, ABELE_TENSOR(total), ABELE_TENSOR(entry)));
    check_integers(graph, abele_op_scan(graph, NULL, &scan, add), numbers, 5, expected);
}

static void scans_run_either_way_up_to_their_limit(void **state)
{
    check_totals(*state, false, 0, (int32_t[]){0, 1, 3, 6, 10});
    check_totals(*state, true, 0, (int32_t[]){10, 10, 9, 7, 4});
    check_totals(*state, false, 4, (int32_t[]){0, 1, 3, 6, 4});
    check_totals(*state, true, 3, (int32_t[]){3, 3, 2, 3, 4});
    check_totals(*state, true, 9, (int32_t[]){10, 10, 9, 7, 4});
}

static void mistakes_are_named_and_add_nothing(void **state)
{
    abele_graph *graph = *state;
    const abele_tensor *input = add_counting(graph, "x", ABELE_FLOAT, ABELE_DIMS(5, 2, 12));
    const abele_recurrent good = {sizeof good, ABELE_CELL_LSTM, ABELE_GELU, .input = input,
                                  .weights = {NULL,
                                              add_counting(graph, "w", ABELE_FLOAT, ABELE_DIMS(4, 3, 3)),
                                              add_counting(graph, "b", ABELE_FLOAT, ABELE_DIMS(4, 3))}};
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_recurrent_results results;
#define REFUSES(member, value, ...)                                                                          \
    do {                                                                                                     \
        abele_recurrent bad = good;                                                                          \
        bad.member = value;                                                                                  \
        assert_fails(abele_op_recurrent(graph, NULL, &bad, ABELE_KEEP_FINAL, &results, &steps),              \
                     __VA_ARGS__);                                                                           \
    } while (0)
    REFUSES(struct_size, 0, ABELE_ERROR_ARGUMENT, "struct_size");
    REFUSES(cell, ABELE_CELL_GRU, ABELE_ERROR_SHAPE, "recurrent weights", "{3, 3, 3}", "'w'");
    REFUSES(weights.biases, NULL, ABELE_ERROR_ARGUMENT, "biases", "null");
    REFUSES(weights.input, good.weights.recurrent, ABELE_ERROR_SHAPE, "the input", "{5, 2, 3}");
    REFUSES(initial.cell, input, ABELE_ERROR_SHAPE, "initial state", "{2, 3}");
    REFUSES(lengths, input, ABELE_ERROR_TYPE, "1 or 2 integers");
    REFUSES(attention, input, ABELE_ERROR_ARGUMENT, "only a GRU");
    REFUSES(activation, (abele_activation)99, ABELE_ERROR_ARGUMENT, "activation number 99");
    assert_true(abele_program_is_empty(steps));

    abele_recurrent_gradients at = {0};
    assert_ok(abele_op_recurrent(graph, NULL, &good, ABELE_KEEP_OUTPUTS, &results, &steps));
    assert_fails(abele_op_recurrent_gradient(graph, NULL, &good, &results, NULL, results.final, &at, &steps),
                 ABELE_ERROR_ARGUMENT, "saved");
    const abele_recurrent plain = {sizeof plain,
                                   ABELE_CELL_PLAIN,
                                   ABELE_GELU,
                                   .input = abele_tensor_slice(input, 2, 0, 3),
                                   .weights = {NULL, abele_tensor_slice(good.weights.recurrent, 0, 0, 1),
                                               abele_tensor_slice(good.weights.biases, 0, 0, 1)},
                                   .takes_slopes_at_outputs = true};
    assert_ok(abele_op_recurrent(graph, NULL, &plain, ABELE_KEEP_FOR_GRADIENTS, &results, &steps));
    assert_fails(abele_op_recurrent_gradient(graph, NULL, &plain, &results, NULL, results.final, &at, &steps),
                 ABELE_ERROR_UNSUPPORTED, "GELU");

    const abele_scan scan = {sizeof scan, 5, .counter = add_counting(graph, "counter", ABELE_UINT32, 0, NULL),
                             .input_count = 1, &(abele_scanned){input, good.weights.biases}};
    assert_fails(abele_op_scan(graph, NULL, &scan, steps), ABELE_ERROR_SHAPE, "'b'", "one entry of 'x'");
}

static void no_steps_leave_the_initial_state(void **state)
{
    abele_graph *graph = *state;
    const abele_recurrent layer = {sizeof layer,
                                   ABELE_CELL_GRU,
                                   ABELE_TANH,
                                   .weights = {add_counting(graph, "u", ABELE_FLOAT, ABELE_DIMS(3, 1, 2)),
                                               add_counting(graph, "w", ABELE_FLOAT, ABELE_DIMS(3, 2, 2)),
                                               add_counting(graph, "b", ABELE_FLOAT, ABELE_DIMS(3, 2))},
                                   .input = add_counting(graph, "x", ABELE_FLOAT, ABELE_DIMS(0, 1, 1)),
                                   .initial.output = add_counting(graph, "h", ABELE_FLOAT, ABELE_DIMS(1, 2))};
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_recurrent_results results;
    abele_recurrent_gradients at = {0};
    abele_recurrent_weights at_weights = {0};
    assert_ok(abele_op_recurrent(graph, NULL, &layer, ABELE_KEEP_FOR_GRADIENTS, &results, &steps) &&
              abele_op_recurrent_gradient(graph, NULL, &layer, &results, NULL, results.final, &at, &steps) &&
              abele_op_recurrent_weight_gradient(graph, NULL, ABELE_FLOAT, &layer, &results, at.sums,
                                                 &at_weights, &steps));
    const abele_tensor *all =
        followed_by(abele_tensor_flatten(at.initial.output), abele_tensor_index(at_weights.input, 0));
    all = abele_op_map(graph, NULL, ABELE_CAST(ABELE_INT32, ABELE_TENSOR(all)), &steps);
    assert_leaves(graph, steps, all, 0, 1, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(layers_and_gradients_match_plain_loops),
                                       graph_test(scans_run_either_way_up_to_their_limit),
                                       graph_test(mistakes_are_named_and_add_nothing),
                                       graph_test(no_steps_leave_the_initial_state)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
