/* Native loops give the interpreter's values, for every operation and type and for any strides. */
#include "ops/arithmetic.h"
#include "support/host_rig.h"
#include "support/small_graph.h"

#include "ops/vector/primitives.h"

/* A row is a strip, a few vectors and a few elements. */
enum { ROWS = 3, COLUMNS = 256 + 43, MOST_RESULTS = 8 };

typedef struct script {
    abele_graph *graph;
    abele_program *steps;
    generator random;
    size_t maps;
} script;

/* {2, ROWS, COLUMNS}, with this stride along the rows, which never continue each other. */
static const abele_tensor *add_strided(script *self, abele_type type, ptrdiff_t stride)
{
    const size_t step = (size_t)labs(stride), width = step * COLUMNS + 1, count = 2 * (ROWS + 1) * width;
    const abele_tensor *whole =
        abele_graph_add_variable(self->graph, NULL, type, ABELE_DIMS(2, ROWS + 1, width));
    void *values = ab_alloc(count, abele_type_size(type));
    for (size_t i = 0; i < count; i++)
        store_number(type, values, i, type, random_number(&self->random, type));
    assert_ok(abele_graph_map(self->graph, whole, 0) &&
              abele_graph_set_initial(self->graph, whole, (abele_values){type, count, values}));
    free(values);
    whole = abele_tensor_slice(whole, 1, 0, ROWS);
    whole = step ? abele_tensor_subsample(abele_tensor_slice(whole, 2, 1, width), 2, step)
                 : abele_tensor_broadcast(whole, 2, COLUMNS);
    return stride < 0 ? abele_tensor_reverse(whole, 2) : whole;
}

static ptrdiff_t any_stride(script *self, bool is_written)
{
    return (ptrdiff_t[]){1, 1, 3, -1, 0, 0}[random_below(&self->random, is_written ? 3 : 6)];
}

/* One map with a result for each expression. */
static void add_map(script *self, size_t count, const abele_expr *nodes, const abele_type *types,
                    const char *word, bool is_strided)
{
    const abele_tensor *results[MOST_RESULTS];
    const abele_expr *exprs[MOST_RESULTS];
    for (size_t r = 0; r < count; r++) {
        exprs[r] = &nodes[r];
        results[r] = add_strided(self, types[r], is_strided ? any_stride(self, true) : 1);
        const ab_phrase name =
            ab_phrase_of("%s of %s to %s, in map %zu", ab_operation(nodes[r].operation)->word, word,
                         abele_type_name(types[r]), self->maps);
        assert_ok(abele_graph_add_host_read(self->graph, name.text, results[r]));
    }
    assert_ok(abele_program_add(&self->steps, abele_op_assign_all(count, results, exprs)));
    self->maps++;
}

static bool is_accepted(script *self, const abele_expr *expr)
{
    abele_program *unused = abele_program_sequence(0, NULL);
    const abele_tensor *result = abele_op_map(self->graph, NULL, expr, &unused);
    abele_program_release(unused);
    abele_error refusal;
    abele_error_take(&refusal);
    return result;
}

/* A map with a rarer cast is left to the interpreter. */
static bool has_loop(abele_type to, abele_type from)
{
    const bool is_of_integers =
        ab_is_arithmetic(to) && !is_real(from) && (!is_real(to) || to == ABELE_DOUBLE);
    return to == from || is_of_integers ||
           ab_primitive_sets()[0]->cast[ab_plain_type(to)][ab_plain_type(from)];
}

/* Each operation that the type has, and each common cast from it. */
static void add_operations(script *self, abele_type type, bool is_strided)
{
    const abele_expr *inputs[4];
    abele_expr leaves[4], nodes[MOST_RESULTS];
    abele_type types[MOST_RESULTS];
    size_t count = 0;
    for (size_t i = 0; i < AB_OPERATION_COUNT + AB_TYPE_COUNT; i++) {
        for (size_t a = 0; a < 4 && count == 0; a++) {
            leaves[a] = *ABELE_TENSOR(
                add_strided(self, a < 3 ? type : ABELE_BOOL, is_strided ? any_stride(self, false) : 1));
            inputs[a] = &leaves[a];
        }
        const abele_operation operation = i < AB_OPERATION_COUNT ? (abele_operation)i : ABELE_OP_CAST;
        abele_expr *node = &nodes[count];
        *node = (abele_expr){.operation = operation};
        types[count] = ab_gives_bool(operation) ? ABELE_BOOL : type;
        if (i >= AB_OPERATION_COUNT)
            types[count] = node->type = (abele_type)(i - AB_OPERATION_COUNT);
        for (size_t a = 0; a < ab_operation(operation)->arity; a++)
            node->arguments[a] = inputs[a == 2 && operation == ABELE_OP_SELECT ? 3 : a];
        count += operation == ABELE_OP_CAST ? i != ABELE_OP_CAST && has_loop(types[count], type)
                                            : i > ABELE_OP_CAST && is_accepted(self, node);
        if (count == MOST_RESULTS || (count > 0 && i + 1 == AB_OPERATION_COUNT + AB_TYPE_COUNT)) {
            add_map(self, count, nodes, types, abele_type_name(type), is_strided);
            count = 0;
        }
    }
}

static script begin(uint64_t seed)
{
    return (script){small_graph(1), abele_program_sequence(0, NULL), {seed}, 0};
}

static void compare(const script *self, bool streams)
{
    abele_executable *executable = compile_program(self->graph, self->steps);
    ab_tuning tuning = ab_tuning_for(1);
    tuning.specialise_above_ns = 0;
    tuning.share_above_ns = UINT32_MAX; /* so that each map is one call, and one loop */
    tuning.largest_job = SIZE_MAX;
    tuning.stream_above = streams ? 0 : SIZE_MAX;
    ab_backend_options options = {.threads = 1, .skipped_passes = AB_ALL_PASSES};
    host_rig interpreted = host_rig_create(abele_executable_retain(executable), options, &tuning);
    options.specialise = true;
    host_rig native = host_rig_create(executable, options, &tuning);
    assert_ok(ab_flow_run(interpreted.flow, 0) && ab_flow_run(native.flow, 0));
    assert_int_equal(interpreted.host->choices->native_loops, 0);
    assert_int_equal(native.host->choices->native_loops, self->maps);
    expect_same_reads(&native, &interpreted);
    host_rig_destroy(&interpreted);
    host_rig_destroy(&native);
}

static void every_operation_of_every_type(void **state)
{
    script all = begin(0);
    for (abele_type type = ABELE_BOOL; type < AB_TYPE_COUNT; type++)
        if (ab_is_arithmetic(type))
            add_operations(&all, type, false);
    assert_true(all.maps > 50);
    compare(&all, false);
}

static void any_strides_and_streamed_results(void **state)
{
    const abele_type types[] = {ABELE_FLOAT, ABELE_INT16, ABELE_HALF, ABELE_UINT64, ABELE_DOUBLE, ABELE_BOOL};
    for (uint64_t seed = 0; seed < seed_count(2); seed++) {
        script some = begin(seed);
        add_operations(&some, types[seed % AB_COUNT_OF(types)], true);
        compare(&some, seed % 4 != 3);
    }
}

/* Results overwrite inputs that a later call of a primitive still needs. */
static void results_in_place_of_their_inputs(void **state)
{
    script swap = begin(0);
    const abele_tensor *pair[] = {add_strided(&swap, ABELE_FLOAT, 1), add_strided(&swap, ABELE_FLOAT, 2)};
    const abele_expr *a = ABELE_TENSOR(pair[0]), *b = ABELE_TENSOR(pair[1]);
    const abele_expr *inner = ABELE_APPLY(MULTIPLY, ABELE_APPLY(TANH, b), ABELE_NUMBER(0.3));
    const abele_expr *exprs[] = {ABELE_APPLY(NEGATE, b), ABELE_APPLY(ADD, ABELE_APPLY(EXP, inner), a)};
    assert_ok(abele_program_add(&swap.steps, abele_program_repeat(3, abele_op_assign_all(2, pair, exprs))) &&
              abele_graph_add_host_read(swap.graph, "both", abele_tensor_concat(0, 2, pair)));
    swap.maps = 1;
    compare(&swap, true);
}

/* As in an optimiser's correction for its step: they go on to formulas, to primitives and to results. */
static void values_that_are_the_same_along_a_row(void **state)
{
    script some = begin(0);
    const abele_expr *a = ABELE_TENSOR(add_strided(&some, ABELE_FLOAT, 0)),
                     *b = ABELE_TENSOR(add_strided(&some, ABELE_FLOAT, 0)),
                     *x = ABELE_TENSOR(add_strided(&some, ABELE_FLOAT, 1));
    const abele_expr *power = ABELE_APPLY(POWER, ABELE_APPLY(ABS, a), ABELE_APPLY(TANH, b)),
                     *rest = ABELE_APPLY(SUBTRACT, ABELE_NUMBER(1), power);
    const abele_expr nodes[] = {*ABELE_APPLY(DIVIDE, x, rest), *ABELE_APPLY(ATAN2, ABELE_APPLY(SIN, x), rest),
                                *ABELE_APPLY(EXP, rest)};
    add_map(&some, 3, nodes, (abele_type[]){ABELE_FLOAT, ABELE_FLOAT, ABELE_FLOAT}, "scalars", false);
    compare(&some, false);
}

int main(void)
{
    setenv("ABELE_LOG_LEVEL", "error", false); /* the operands overfill their tile */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_of_every_type),
        cmocka_unit_test(any_strides_and_streamed_results),
        cmocka_unit_test(results_in_place_of_their_inputs),
        cmocka_unit_test(values_that_are_the_same_along_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
