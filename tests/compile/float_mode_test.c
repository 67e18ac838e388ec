/* Saturation, stochastic rounding and traps in operators. */
#include "compile/mode_rig.h"

#include "base/text.h"
#include "ops/vector/primitives.h"

#include <abele/binding.h>
#include <abele/ops/pool.h>
#include <abele/quarter.h>
#include <float.h>

enum { COUNT = 4096, SIDE = 64 };

/* Five standard deviations of the mean of COUNT roundings, in steps of the type. */
#define SCATTER (5 * 0.5 / (double)SIDE)

static abele_program *add_to(const abele_tensor *x, double amount)
{
    return abele_op_assign(x, ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_NUMBER(amount)));
}

/* Takes over the graph. Compiling must leave it as it was, so the second executable is the one that runs. */
static abele_engine *compiled_with(abele_graph *graph, const abele_settings *settings, abele_program *steps)
{
    abele_executable_release(abele_compile(graph, ABELE_PROGRAMS(abele_program_retain(steps)), settings));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &steps, settings), NULL);
    abele_graph_release(graph);
    return engine;
}

static const abele_tensor *square(const abele_tensor *vector)
{
    return abele_tensor_reshape(vector, ABELE_DIMS(SIDE, SIDE));
}

static void small_updates_arrive_only_while_it_is_on(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = filled(graph, "x", ABELE_HALF, 64, 1);
    abele_engine *engine = rig_engine(graph, abele_program_repeat(10000, add_to(x, 1e-4)), STOCHASTIC,
                                      SWITCH_OFF(ABELE_ROUND_STOCHASTICALLY));
    assert_ok(abele_engine_run(engine, 0));
    assert_near(mean_of(engine, "x", ABELE_HALF, 64), 1, 0);
    assert_ok(abele_engine_run(engine, 1) && abele_engine_run(engine, 0));
    const double reached = mean_of(engine, "x", ABELE_HALF, 64);
    assert_near(reached, 2, 0.02);
    assert_ok(abele_engine_run(engine, 2) && abele_engine_run(engine, 0));
    assert_near(mean_of(engine, "x", ABELE_HALF, 64), reached, 0);
    abele_engine_destroy(engine);
}

static void casts_give_a_neighbour_and_the_right_mean(void **state)
{
    (void)state;
    static const struct {
        double value, step;
    } cases[] = {{1 + 0x1.4p-12, 0x1p-10},
                 {-2 + 0x1p-13, 0x1p-10},
                 {2, 0},
                 {0x1.3p-26, 0x1p-24},
                 {-0x1.23456p-17, 0x1p-24},
                 {65490, 32},
                 {65504, 0},
                 {-0.0, 0}};
    abele_graph *graph = rig_graph(1);
    const abele_tensor *from = rig_vector(graph, "from", ABELE_FLOAT, COUNT);
    abele_program *cast = abele_op_convert(from, rig_vector(graph, "to", ABELE_HALF, COUNT));
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(STOCHASTIC, cast));
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        float values[COUNT];
        double found[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            values[i] = (float)cases[c].value;
        assert_ok(abele_engine_write(engine, "from", values, sizeof values) && abele_engine_run(engine, 0));
        read_as_doubles(engine, "to", ABELE_HALF, COUNT, found);
        for (size_t i = 0; i < COUNT; i++)
            assert_true((found[i] == values[i] || fabs(found[i] - values[i]) < cases[c].step) &&
                        !signbit(found[i]) == !signbit(values[i]));
        assert_near(mean_of(engine, "to", ABELE_HALF, COUNT), values[0], SCATTER * cases[c].step);
    }
    abele_engine_destroy(engine);
}

/* Each result is 1 + 2^-12 exactly, a quarter of the way to the next half. */
static abele_program *use_each_operator(abele_graph *graph)
{
    const abele_tensor *small = filled(graph, "small", ABELE_HALF, COUNT, 0x1p-12),
                       *parts = square(filled(graph, "parts", ABELE_HALF, COUNT, 1.0 / (double)SIDE)),
                       *pairs = abele_tensor_reshape(
                           abele_tensor_concat(
                               0, ABELE_TENSORS(filled(graph, "ones", ABELE_HALF, COUNT, 1), small)),
                           ABELE_DIMS(2, COUNT)),
                       *taps = abele_tensor_reshape(filled(graph, "taps", ABELE_HALF, 2, 1),
                                                    ABELE_DIMS(1, 1, 2, 1)),
                       *rows = rig_vector(graph, "rows", ABELE_UINT32, SIDE);
    uint32_t numbers[SIDE];
    for (uint32_t i = 0; i < SIDE; i++)
        numbers[i] = SIDE - 1 - i;
    assert_ok(abele_graph_set_initial(graph, rows, (abele_values){ABELE_UINT32, SIDE, numbers}));
    const abele_tensor *image =
        abele_tensor_reshape(rig_vector(graph, "convolved", ABELE_HALF, COUNT), ABELE_DIMS(1, 1, COUNT));
    return RIG_SEQUENCE(
        abele_op_scaled_add(filled(graph, "added", ABELE_HALF, COUNT, 1), NULL, false, small, NULL),
        abele_op_matmul_add(square(filled(graph, "product", ABELE_HALF, COUNT, 1)), NULL, square(small),
                            parts),
        abele_op_reduce_into(graph, rig_vector(graph, "sums", ABELE_HALF, COUNT), pairs,
                             (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)}),
        abele_op_convolve_into(image, abele_tensor_reshape(pairs, ABELE_DIMS(1, 2, COUNT)), taps, 0, NULL),
        abele_op_update(square(filled(graph, "table", ABELE_HALF, COUNT, 1)),
                        abele_tensor_reshape(small, ABELE_DIMS(SIDE, 1, SIDE)),
                        abele_tensor_reshape(rows, ABELE_DIMS(SIDE, 1)),
                        &(abele_slicing){.dim_count = ABELE_DIMS(0)}, ABELE_COMBINE_ADD));
}

static const char *const results[] = {"added", "product", "sums", "convolved", "table"};
enum { RESULTS = sizeof results / sizeof *results };

static void run_each_operator(const abele_settings *settings, uint32_t seed, uint16_t (*bits)[2 * COUNT])
{
    abele_graph *graph = rig_graph(2);
    abele_program *seeding =
        abele_op_set_seed(graph, (abele_seed){filled(graph, "seed", ABELE_UINT32, 2, seed), 0});
    abele_program *steps = RIG_SEQUENCE(seeding, STOCHASTIC, use_each_operator(graph));
    abele_engine *engine = compiled_with(graph, settings, steps);
    assert_ok(abele_engine_run(engine, 0));
    for (size_t r = 0; r < RESULTS; r++) {
        assert_near(mean_of(engine, results[r], ABELE_HALF, 2 * (size_t)COUNT), 1 + 0x1p-12,
                    SCATTER * 0x1p-10);
        assert_ok(abele_engine_read(engine, results[r], bits[r], sizeof *bits));
        assert_memory_equal(bits[r], bits[r] + COUNT, sizeof *bits / 2); /* the replicas agree */
    }
    abele_engine_destroy(engine);
}

static void operators_are_unbiased_and_follow_the_seed_alone(void **state)
{
    (void)state;
    static uint16_t first[RESULTS][2 * COUNT], second[RESULTS][2 * COUNT];
    run_each_operator(OPTIONS({"abele.threads", "1"}), 7, first);
    const abele_settings *others[] = {OPTIONS({"abele.threads", "3"}), OPTIONS({"abele.skipPasses", "all"}),
                                      OPTIONS({"abele.mode", "check"}),
                                      OPTIONS({"debug.floatPointOpException", "true"})};
    for (size_t o = 0; o < sizeof others / sizeof *others; o++) {
        run_each_operator(others[o], 7, second);
        assert_memory_equal(first, second, sizeof first);
    }
    run_each_operator(NULL, 8, second);
    for (size_t r = 0; r < RESULTS; r++)
        assert_memory_not_equal(first[r], second[r], sizeof *first);
}

static void a_saved_mode_comes_back(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    const abele_tensor *saved = rig_vector(graph, "saved", ABELE_UINT32, 1);
    abele_program *steps =
        RIG_SEQUENCE(abele_program_save_float_mode(saved), SWITCH_OFF(ABELE_FLOAT_MODE_ALL),
                     add_to(filled(graph, "within", ABELE_HALF, COUNT, 1), 0x1p-12),
                     abele_program_restore_float_mode(saved),
                     add_to(filled(graph, "after", ABELE_HALF, COUNT, 1), 0x1p-12));
    abele_engine *engine =
        compiled_with(graph, OPTIONS({"prng.enableStochasticRounding", "true"}, {"prng.seed", "5"}), steps);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "saved", ABELE_ROUND_STOCHASTICALLY);
    assert_near(mean_of(engine, "within", ABELE_HALF, COUNT), 1, 0);
    assert_near(mean_of(engine, "after", ABELE_HALF, COUNT), 1 + 0x1p-12, SCATTER * 0x1p-10);
    abele_engine_destroy(engine);
    assert_fails(abele_program_change_float_mode(0, 64), ABELE_ERROR_ARGUMENT, "0x40");
}

static void a_virtual_graph_has_a_mode_of_its_own(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1), *second = abele_graph_create_tile_range(graph, 1, 2);
    const abele_tensor *saved = rig_vector(graph, "saved", ABELE_UINT32, 1);
    abele_program *steps = RIG_SEQUENCE(abele_program_confine_float_mode(STOCHASTIC, second));
    for (size_t round = 0; round < 3; round++) {
        for (size_t tile = 0; tile < 2; tile++) {
            const abele_tensor *x =
                filled(graph, ab_phrase_of("%zu %zu", round, tile).text, ABELE_HALF, COUNT, 1);
            assert_ok(abele_graph_map(graph, x, tile) && abele_program_add(&steps, add_to(x, 0x1p-12)));
        }
        /* Round 1 has each tile's mode back, and round 2 has the opposite. */
        abele_program *change =
            round == 0 ? RIG_SEQUENCE(abele_program_save_float_mode(saved), STOCHASTIC,
                                      abele_program_restore_float_mode(saved))
                       : RIG_SEQUENCE(STOCHASTIC, abele_program_confine_float_mode(
                                                      SWITCH_OFF(ABELE_ROUND_STOCHASTICALLY), second));
        assert_ok(abele_program_add(&steps, change));
    }
    assert_fails(abele_program_confine_float_mode(RIG_SEQUENCE(STOCHASTIC), second), ABELE_ERROR_ARGUMENT,
                 "only a step that");
    abele_graph_release(second);
    abele_engine *engine = compiled_with(graph, NULL, steps);
    assert_ok(abele_engine_run(engine, 0));
    for (size_t round = 0; round < 3; round++)
        for (size_t tile = 0; tile < 2; tile++) {
            const bool is_on = tile == (round < 2);
            assert_near(mean_of(engine, ab_phrase_of("%zu %zu", round, tile).text, ABELE_HALF, COUNT),
                        1 + is_on * 0x1p-12, is_on * SCATTER * 0x1p-10);
        }
    abele_engine_destroy(engine);
}

static void a_loop_carries_the_mode_round(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    abele_program *body = RIG_SEQUENCE(add_to(filled(graph, "x", ABELE_HALF, COUNT, 1), 0x1p-12), STOCHASTIC);
    abele_engine *engine =
        rig_engine(graph, RIG_SEQUENCE(abele_program_repeat(2, body), SWITCH_OFF(ABELE_FLOAT_MODE_ALL)));
    assert_ok(abele_engine_run(engine, 0));
    assert_near(mean_of(engine, "x", ABELE_HALF, COUNT), 1 + 0x1p-12, SCATTER * 0x1p-10);
    abele_engine_destroy(engine);
}

static void quarters_round_and_saturate(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    const abele_tensor *from = rig_vector(graph, "from", ABELE_FLOAT, COUNT),
                       *back = rig_vector(graph, "back", ABELE_FLOAT, COUNT),
                       *to = rig_vector(graph, "to", ABELE_QUARTER, COUNT);
    assert_ok(
        abele_graph_set_initial(graph, abele_tensor_metadata(to), ABELE_SCALAR(0x80 | 0x3e))); /* F143, / 4 */
    abele_engine *engine =
        rig_engine(graph, RIG_SEQUENCE(SWITCH_ON(ABELE_ROUND_STOCHASTICALLY | ABELE_SATURATE),
                                       abele_op_convert(from, to), abele_op_convert(to, back)));
    static const double cases[][3] = {{1.03, 1.03, 0x1p-3}, {-0x1p-14, -0x1p-14, 0x1p-12}, {-1e9, -60, 0}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        float values[COUNT];
        for (size_t i = 0; i < COUNT; i++)
            values[i] = (float)cases[c][0];
        assert_ok(abele_engine_write(engine, "from", values, sizeof values) && abele_engine_run(engine, 0));
        assert_near(mean_of(engine, "back", ABELE_FLOAT, COUNT), cases[c][1], SCATTER * cases[c][2]);
    }
    abele_engine_destroy(engine);
}

/* Leaves x / y in "z", or else the run's error. */
static double quotient(unsigned mode, abele_type type, double x, double y)
{
    abele_graph *graph = rig_graph(1);
    const abele_expr *divided = ABELE_APPLY(DIVIDE, ABELE_TENSOR(filled(graph, "x", type, 3, x)),
                                            ABELE_TENSOR(filled(graph, "y", type, 3, y)));
    abele_program *step = abele_op_assign(rig_vector(graph, "z", type, 3), divided);
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(SWITCH_ON(mode), step));
    const double result = abele_engine_run(engine, 0) ? mean_of(engine, "z", type, 3) : 0;
    abele_engine_destroy(engine);
    return result;
}

static void each_trap_is_sprung_by_its_own_fault(void **state)
{
    (void)state;
    assert_fails(quotient(ABELE_TRAP_DIVISION, ABELE_FLOAT, 1, 0) != 0, ABELE_ERROR_RUNTIME,
                 "division by zero in divide", "'z'");
    assert_fails(quotient(ABELE_TRAP_INVALID, ABELE_DOUBLE, 0, 0) != 0, ABELE_ERROR_RUNTIME,
                 "invalid operation");
    assert_fails(quotient(ABELE_TRAP_OVERFLOW, ABELE_FLOAT, 1e30, 1e-30) != 0, ABELE_ERROR_RUNTIME,
                 "overflow");
    assert_fails(quotient(ABELE_FLOAT_MODE_ALL, ABELE_HALF, 60000, 0.5) != 0, ABELE_ERROR_RUNTIME,
                 "overflow");
    assert_true(isinf(quotient(ABELE_TRAP_INVALID | ABELE_TRAP_OVERFLOW, ABELE_HALF, 1, 0)));
    assert_true(isinf(quotient(ABELE_FLOAT_MODE_ALL, ABELE_HALF, INFINITY, 2)));
    assert_true(isnan(quotient(ABELE_FLOAT_MODE_ALL, ABELE_HALF, NAN, 2)));
    assert_true(isnan(quotient(ABELE_NAN_ON_OVERFLOW, ABELE_HALF, 60000, 0.5)));
    assert_true(quotient(ABELE_FLOAT_MODE_ALL, ABELE_HALF, 3, 2) == 1.5);
}

static void a_product_traps_only_if_it_makes_the_infinity(void **state)
{
    (void)state;
    for (int is_given = 0; is_given < 2; is_given++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *a = square(filled(graph, "a", ABELE_FLOAT, COUNT, is_given ? INFINITY : 1e30));
        abele_program *step = abele_op_matmul_into(square(rig_vector(graph, "c", ABELE_FLOAT, COUNT)), a, a);
        abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(SWITCH_ON(ABELE_TRAP_ALL), step));
        if (is_given)
            assert_ok(abele_engine_run(engine, 0));
        else
            assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "overflow in abele.matmul", "'c'");
        abele_engine_destroy(engine);
    }
}

static void a_window_of_padding_springs_no_trap(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(1);
    abele_program *steps = RIG_SEQUENCE(SWITCH_ON(ABELE_FLOAT_MODE_ALL));
    const abele_pool how = {ABELE_REDUCE_MAX, .window_count = 1,
                            .windows = &(abele_pool_window){.size = 1, .stride = 1, .pad_lower = 1}};
    const abele_tensor *image =
        abele_tensor_reshape(filled(graph, "x", ABELE_HALF, 3, 4), ABELE_DIMS(1, 1, 3));
    assert_ok(abele_graph_add_host_read(graph, "pooled", abele_op_pool(graph, NULL, image, how, &steps)));
    abele_engine *engine = rig_engine(graph, steps);
    assert_ok(abele_engine_run(engine, 0));
    assert_near(mean_of(engine, "pooled", ABELE_HALF, 4), 3, 0);
    abele_engine_destroy(engine);
}

/* ---- Saturation ---- */

static void conversions_saturate_what_is_finite(void **state)
{
    (void)state;
    static const float given[] = {65504,    65519,     65520, -65520, FLT_MAX, -FLT_MAX,
                                  INFINITY, -INFINITY, NAN,   -0.0F,  1e-7F};
    enum { GIVEN = sizeof given / sizeof *given, MANY = 4 * GIVEN };
    float floats[MANY];
    uint16_t bits[2][MANY];
    for (size_t i = 0; i < MANY; i++)
        floats[i] = given[i % GIVEN];
    assert_ok(abele_type_convert_saturating(ABELE_HALF, bits[0], ABELE_FLOAT, floats, MANY));
    ab_saturate(bits[1], ABELE_FLOAT, floats, MANY);
    assert_memory_equal(bits[0], bits[1], sizeof *bits);
    for (size_t i = 0; i < MANY; i++) {
        double found;
        assert_ok(abele_type_convert(ABELE_DOUBLE, &found, ABELE_HALF, &bits[0][i], 1));
        assert_same_number(found, saturated(floats[i]));
    }

    abele_graph *graph = saturating_graph(1);
    filled(graph, "initial", ABELE_HALF, 1, 1e9);
    const abele_tensor *zero = filled(graph, "number", ABELE_HALF, 1, 0);
    abele_engine *engine = rig_engine(
        graph, RIG_SEQUENCE(abele_op_fill(rig_vector(graph, "fill", ABELE_HALF, 1), ABELE_SCALAR(-1e9)),
                            add_to(zero, 1e9)));
    assert_ok(abele_engine_run(engine, 0));
    assert_near(mean_of(engine, "initial", ABELE_HALF, 1), 65504, 0);
    assert_near(mean_of(engine, "fill", ABELE_HALF, 1), -65504, 0);
    assert_near(mean_of(engine, "number", ABELE_HALF, 1), 65504, 0);
    abele_engine_destroy(engine);

    graph = rig_graph(1);
    rig_vector(graph, "early", ABELE_HALF, 1);
    assert_fails(abele_graph_saturate_halves(graph), ABELE_ERROR_ARGUMENT, "as soon as it is created");
    abele_graph_release(graph);
}

/* Each way has a graph that saturates or a bit that does, and an engine's option. */
static const struct way {
    bool is_static;
    unsigned mode;
    abele_option option;
} ways[] = {{true, 0, {"abele.threads", "1"}},
            {true, 0, {"abele.skipPasses", "all"}},
            {true, 0, {"abele.mode", "model"}},
            {true, ABELE_SATURATE, {"abele.mode", "check"}},
            {false, ABELE_SATURATE, {"abele.threads", "2"}}};
enum { WAYS = sizeof ways / sizeof *ways };

static abele_graph *graph_for(const struct way *way, size_t replicas)
{
    return way->is_static ? saturating_graph(replicas) : rig_graph(replicas);
}

static void maps_saturate_each_operation(void **state)
{
    (void)state;
    enum { ODD = 1003 };
    for (const struct way *way = ways; way < ways + WAYS; way++) {
        abele_graph *graph = graph_for(way, 1);
        const abele_expr *x = ABELE_TENSOR(rig_vector(graph, "x", ABELE_HALF, ODD));
        const abele_expr *y = ABELE_TENSOR(rig_vector(graph, "y", ABELE_HALF, ODD));
        const abele_tensor *z = rig_vector(graph, "z", ABELE_HALF, ODD);
        abele_program *steps = RIG_SEQUENCE(
            SWITCH_ON(way->mode),
            abele_op_assign(z, ABELE_APPLY(MULTIPLY, ABELE_APPLY(ADD, x, y), ABELE_NUMBER(0.5))),
            abele_op_assign(z,
                            ABELE_APPLY(DIVIDE, ABELE_APPLY(MULTIPLY, ABELE_TENSOR(z), ABELE_NUMBER(3)), y)));
        abele_executable *executable = by_way_of_file(graph, steps);
        abele_engine *engine = abele_engine_create(abele_executable_retain(executable), OPTIONS(way->option));
        double xs[ODD], ys[ODD], found[ODD];
        write_odd_halves(engine, "x", ODD, 1, xs);
        write_odd_halves(engine, "y", ODD, 2, ys);
        assert_ok(abele_engine_run(engine, 0));
        read_as_doubles(engine, "z", ABELE_HALF, ODD, found);
        for (size_t i = 0; i < ODD; i++)
            assert_same_number(found[i],
                               saturated(saturated(saturated(saturated(xs[i] + ys[i]) * 0.5) * 3) / ys[i]));
        expect_same_when_specialised(executable, engine, ODD);
        abele_engine_destroy(engine);
    }
}

/* Each pair overflows in one term only: under a minimum, in a divisor, and before a call of a library. */
static void a_compiled_map_notices_a_lone_overflow(void **state)
{
    (void)state;
    enum { LENGTH = 200, AT = 70 };
    static const double cases[][3] = {{40000, 1, 43712}, {1, 300, 77.125}, {1000, 100, 17376}};
    abele_graph *graph = saturating_graph(1);
    const abele_expr *x = ABELE_TENSOR(rig_vector(graph, "x", ABELE_HALF, LENGTH));
    const abele_expr *y = ABELE_TENSOR(rig_vector(graph, "y", ABELE_HALF, LENGTH));
    const abele_expr *least =
        ABELE_APPLY(MIN, ABELE_APPLY(SUBTRACT, ABELE_APPLY(ADD, x, x), x), ABELE_NUMBER(30000));
    const abele_expr *inverse = ABELE_APPLY(DIVIDE, ABELE_NUMBER(8192), ABELE_APPLY(MULTIPLY, y, y));
    const abele_expr *product = ABELE_APPLY(DIVIDE, ABELE_APPLY(MULTIPLY, x, y), ABELE_NUMBER(4));
    const abele_expr *sum =
        ABELE_APPLY(ADD, ABELE_APPLY(ADD, least, inverse), ABELE_APPLY(ADD, product, ABELE_APPLY(TANH, y)));
    abele_executable *executable =
        compile_program(graph, abele_op_assign(rig_vector(graph, "z", ABELE_HALF, LENGTH), sum));
    abele_engine *engine = abele_engine_create(abele_executable_retain(executable), NULL);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        for (size_t input = 0; input < 2; input++) {
            double values[LENGTH];
            uint16_t bits[LENGTH];
            for (size_t i = 0; i < LENGTH; i++)
                values[i] = i == AT ? cases[c][input] : 1 + (double)i / 16;
            assert_ok(abele_type_convert(ABELE_HALF, bits, ABELE_DOUBLE, values, LENGTH) &&
                      abele_engine_write(engine, input ? "y" : "x", bits, sizeof bits));
        }
        assert_ok(abele_engine_run(engine, 0));
        double found[LENGTH];
        read_as_doubles(engine, "z", ABELE_HALF, LENGTH, found);
        assert_same_number(found[AT], cases[c][2]);
        expect_same_when_specialised(abele_executable_retain(executable), engine, LENGTH);
    }
    abele_executable_release(executable);
    abele_engine_destroy(engine);
}

static void powers_too_large_for_a_float_saturate(void **state)
{
    (void)state;
    static const struct {
        abele_operation operation;
        double x, y, wanted;
    } cases[] = {{ABELE_OP_EXP, 100, 0, 65504},       {ABELE_OP_EXP, INFINITY, 0, INFINITY},
                 {ABELE_OP_EXP2, 200, 0, 65504},      {ABELE_OP_EXPM1, 100, 0, 65504},
                 {ABELE_OP_POWER, -1000, 21, -65504}, {ABELE_OP_POWER, 0, -1, INFINITY},
                 {ABELE_OP_POWER, -2, 0.5, NAN},      {ABELE_OP_POWER, 2, INFINITY, INFINITY}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        abele_graph *graph = saturating_graph(1);
        const abele_expr *x = ABELE_TENSOR(filled(graph, "x", ABELE_HALF, 1, cases[c].x));
        const abele_expr *y = ABELE_TENSOR(filled(graph, "y", ABELE_HALF, 1, cases[c].y));
        const abele_expr power = {.operation = cases[c].operation,
                                  .arguments = {x, cases[c].operation == ABELE_OP_POWER ? y : NULL}};
        abele_engine *engine =
            rig_engine(graph, abele_op_assign(rig_vector(graph, "z", ABELE_HALF, 1), &power));
        assert_ok(abele_engine_run(engine, 0));
        assert_same_number(mean_of(engine, "z", ABELE_HALF, 1), cases[c].wanted);
        abele_engine_destroy(engine);
    }
}

static void numbers_that_operators_take_saturate(void **state)
{
    (void)state;
    abele_graph *graph = saturating_graph(1);
    abele_grid *grid = abele_grid_create(
        graph, "grid", ABELE_HALF,
        (abele_grid_layout){.rank = 1, .shape = {4}, .halo = 1, .blocks = {1}, .outside = ABELE_SCALAR(1e6)});
    abele_graph_add_host_read(graph, "outside",
                              abele_tensor_slice(abele_grid_block_at(grid, 0).with_halo, 0, 0, 1));
    abele_grid_destroy(grid);

    const abele_tensor *ones = filled(graph, "ones", ABELE_HALF, 1, 1);
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_graph_add_host_read(graph, "dropped",
                              abele_poprand_dropout(graph, NULL, ones, ones, 1e-6, 1e6, NULL, &steps));
    const abele_expr *vast = ABELE_TENSOR(filled(graph, "vast", ABELE_DOUBLE, 1, -1e300));
    abele_program *cast =
        abele_op_assign(rig_vector(graph, "cast", ABELE_HALF, 1), ABELE_CAST(ABELE_HALF, vast));
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(steps, STOCHASTIC, cast));
    assert_ok(abele_engine_run(engine, 0));
    assert_same_number(mean_of(engine, "outside", ABELE_HALF, 1), 65504);
    assert_same_number(mean_of(engine, "dropped", ABELE_HALF, 1), 0);
    assert_same_number(mean_of(engine, "cast", ABELE_HALF, 1), -65504);
    abele_engine_destroy(engine);
}

/* Each of the `results` is too large, and so are "reduced" and "decoded". There are two replicas. */
static abele_program *overflow_each_operator(abele_graph *graph)
{
    const abele_tensor *large = filled(graph, "large", ABELE_HALF, COUNT, 40000),
                       *images = abele_tensor_reshape(large, ABELE_DIMS(1, 16, 16, 16)),
                       *taps = abele_tensor_reshape(filled(graph, "taps", ABELE_HALF, 256, 1),
                                                    ABELE_DIMS(1, 16, 16, 1, 1)),
                       *pairs =
                           abele_tensor_reshape(filled(graph, "pairs", ABELE_HALF, 2 * (size_t)COUNT, 40000),
                                                ABELE_DIMS(2, COUNT)),
                       *convolved = rig_vector(graph, "convolved", ABELE_HALF, COUNT),
                       *rows = filled(graph, "rows", ABELE_UINT32, 1, 0),
                       *quarters = rig_vector(graph, "quarters", ABELE_QUARTER, COUNT);
    assert_ok(
        abele_graph_set_initial(graph, abele_tensor_metadata(quarters), ABELE_SCALAR(8))); /* F152, * 256 */
    return RIG_SEQUENCE(
        abele_op_scaled_add(filled(graph, "added", ABELE_HALF, COUNT, 40000), NULL, false, large, NULL),
        abele_op_matmul_into(square(rig_vector(graph, "product", ABELE_HALF, COUNT)), square(large),
                             square(large)),
        abele_op_reduce_into(graph, rig_vector(graph, "sums", ABELE_HALF, COUNT), pairs,
                             (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)}),
        abele_op_convolve_into(abele_tensor_reshape(convolved, ABELE_DIMS(1, 16, 16, 16)), images, taps, 0,
                               NULL),
        abele_op_update(
            abele_tensor_reshape(filled(graph, "table", ABELE_HALF, COUNT, 40000), ABELE_DIMS(1, COUNT)),
            abele_tensor_reshape(large, ABELE_DIMS(1, 1, COUNT)),
            abele_tensor_reshape(rows, ABELE_DIMS(1, 1)), &(abele_slicing){.dim_count = ABELE_DIMS(0)},
            ABELE_COMBINE_ADD),
        abele_program_collective((abele_collective){ABELE_ALL_REDUCE, .reduction = ABELE_REDUCE_ADD}, large,
                                 rig_vector(graph, "reduced", ABELE_HALF, COUNT)),
        abele_op_convert(filled(graph, "floats", ABELE_FLOAT, COUNT, 0x1p20), quarters),
        abele_op_convert(quarters, rig_vector(graph, "decoded", ABELE_HALF, COUNT)));
}

static void expect_of_overflow(const struct way *way, double wanted)
{
    abele_graph *graph = graph_for(way, 2);
    abele_program *steps = RIG_SEQUENCE(SWITCH_ON(way->mode), overflow_each_operator(graph));
    abele_engine *engine = abele_engine_create(by_way_of_file(graph, steps), OPTIONS(way->option));
    assert_ok(abele_engine_run(engine, 0));
    for (size_t r = 0; r < RESULTS + 2; r++) {
        const char *name = r < RESULTS ? results[r] : r == RESULTS ? "reduced" : "decoded";
        assert_same_number(mean_of(engine, name, ABELE_HALF, 2 * (size_t)COUNT), wanted);
    }
    abele_engine_destroy(engine);
}

static void every_operator_overflows_as_it_is_told(void **state)
{
    (void)state;
    const abele_option fast = {"abele.mode", "fast"};
    for (const struct way *way = ways; way < ways + WAYS; way++)
        expect_of_overflow(way, 65504);
    expect_of_overflow(&(struct way){true, ABELE_ROUND_STOCHASTICALLY | ABELE_TRAP_INVALID, fast}, 65504);
    expect_of_overflow(&(struct way){true, ABELE_NAN_ON_OVERFLOW, fast}, NAN);
    expect_of_overflow(&(struct way){false, 0, fast}, INFINITY);
}

static void saturation_hides_no_overflow_from_its_trap(void **state)
{
    (void)state;
    abele_graph *graph = saturating_graph(2);
    const abele_tensor *x = filled(graph, "x", ABELE_HALF, COUNT, 40000),
                       *y = rig_vector(graph, "y", ABELE_HALF, COUNT);
    abele_engine *engine = rig_engine(
        graph, abele_op_assign(y, ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_TENSOR(x))),
        abele_op_matmul_into(square(y), square(x), square(x)),
        abele_program_collective((abele_collective){ABELE_ALL_REDUCE, .reduction = ABELE_REDUCE_ADD}, x, y),
        SWITCH_ON(ABELE_TRAP_OVERFLOW), SWITCH_OFF(ABELE_TRAP_OVERFLOW));
    for (size_t p = 0; p < 3; p++) {
        assert_ok(abele_engine_run(engine, 4) && abele_engine_run(engine, p));
        assert_near(mean_of(engine, "y", ABELE_HALF, 2 * (size_t)COUNT), 65504, 0);
        assert_ok(abele_engine_run(engine, 3));
        assert_fails(abele_engine_run(engine, p), ABELE_ERROR_RUNTIME, "overflow", "'y'");
    }
    abele_engine_destroy(engine);
}

/* ---- Collectives, and a mode that is altered while it is saved ---- */

static void collectives_round_without_bias_and_alike_in_each_replica(void **state)
{
    (void)state;
    enum { ODD = COUNT + 1 };
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_HALF, ODD),
                       *seed = rig_vector(graph, "seed", ABELE_UINT32, 2);
    abele_program *steps = RIG_SEQUENCE(abele_op_set_seed(graph, (abele_seed){seed, 0}), STOCHASTIC);
    abele_collective sum = {ABELE_REDUCE_SCATTER, .reduction = ABELE_REDUCE_ADD};
    assert_ok(abele_program_add(
        &steps, abele_program_collective(sum, abele_tensor_slice(x, 0, 0, COUNT),
                                         rig_vector(graph, "shares", ABELE_HALF, COUNT / 2))));
    sum.kind = ABELE_ALL_REDUCE;
    abele_engine *engine =
        rig_engine(graph, abele_program_append(steps, abele_program_collective(sum, x, x)));
    static uint16_t bits[2][ODD];
    for (size_t i = 0; i < ODD; i++)
        bits[0][i] = 0x3c00, bits[1][i] = 0x0c00; /* 1 and 2^-12 */
    rig_write(engine, "seed", 1, 2, 3, 4);
    assert_ok(abele_engine_write(engine, "x", bits, sizeof bits) && abele_engine_run(engine, 0) &&
              abele_engine_read(engine, "x", bits, sizeof bits));
    assert_memory_equal(bits[0], bits[1], sizeof *bits);
    assert_near(mean_of(engine, "x", ABELE_HALF, 2 * (size_t)ODD), 1 + 0x1p-12, SCATTER * 0x1p-10);
    assert_near(mean_of(engine, "shares", ABELE_HALF, COUNT), 1 + 0x1p-12, SCATTER * 0x1p-10);
    abele_engine_destroy(engine);
}

static void a_collective_traps_only_what_no_replica_gave_it(void **state)
{
    (void)state;
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_FLOAT, 1);
    const abele_collective sum = {ABELE_ALL_REDUCE, .reduction = ABELE_REDUCE_ADD};
    abele_engine *engine =
        rig_engine(graph, RIG_SEQUENCE(SWITCH_ON(ABELE_TRAP_ALL), abele_program_collective(sum, x, x)));
    static const struct {
        float terms[2];
        const char *fault;
    } cases[] = {{{1, NAN}, NULL},
                 {{INFINITY, 1}, NULL},
                 {{FLT_MAX, FLT_MAX}, "overflow in a collective"},
                 {{INFINITY, -INFINITY}, "invalid operation in a collective"}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        assert_ok(abele_engine_write(engine, "x", cases[c].terms, sizeof cases[c].terms));
        if (cases[c].fault)
            assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, cases[c].fault, "'x'");
        else
            assert_ok(abele_engine_run(engine, 0));
    }
    abele_engine_destroy(engine);
}

static void a_bit_that_is_added_to_a_saved_mode_takes_effect(void **state)
{
    (void)state;
    for (int is_by_host = 0; is_by_host < 2; is_by_host++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *saved = abele_graph_add_variable(graph, "saved", ABELE_UINT32, 0, NULL);
        assert_ok(abele_graph_map(graph, saved, 0) &&
                  (!is_by_host || abele_graph_add_host_write(graph, "saved", saved)));
        const abele_expr *more = ABELE_APPLY(BIT_OR, ABELE_TENSOR(saved), ABELE_NUMBER(ABELE_SATURATE));
        abele_engine *engine =
            rig_engine(graph,
                       RIG_SEQUENCE(abele_program_save_float_mode(saved),
                                    is_by_host ? RIG_NOTHING : abele_op_assign(saved, more)),
                       RIG_SEQUENCE(abele_program_restore_float_mode(saved),
                                    add_to(filled(graph, "x", ABELE_HALF, 1, 60000), 60000)));
        assert_ok(abele_engine_run(engine, 0));
        if (is_by_host)
            rig_write(engine, "saved", ABELE_SATURATE);
        assert_ok(abele_engine_run(engine, 1));
        assert_near(mean_of(engine, "x", ABELE_HALF, 1), 65504, 0);
        abele_engine_destroy(engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_updates_arrive_only_while_it_is_on),
        cmocka_unit_test(casts_give_a_neighbour_and_the_right_mean),
        cmocka_unit_test(operators_are_unbiased_and_follow_the_seed_alone),
        cmocka_unit_test(a_saved_mode_comes_back),
        cmocka_unit_test(conversions_saturate_what_is_finite),
        cmocka_unit_test(maps_saturate_each_operation),
        cmocka_unit_test(a_compiled_map_notices_a_lone_overflow),
        cmocka_unit_test(powers_too_large_for_a_float_saturate),
        cmocka_unit_test(numbers_that_operators_take_saturate),
        cmocka_unit_test(every_operator_overflows_as_it_is_told),
        cmocka_unit_test(saturation_hides_no_overflow_from_its_trap),
        cmocka_unit_test(collectives_round_without_bias_and_alike_in_each_replica),
        cmocka_unit_test(a_collective_traps_only_what_no_replica_gave_it),
        cmocka_unit_test(a_bit_that_is_added_to_a_saved_mode_takes_effect),
        cmocka_unit_test(a_virtual_graph_has_a_mode_of_its_own),
        cmocka_unit_test(a_loop_carries_the_mode_round),
        cmocka_unit_test(quarters_round_and_saturate),
        cmocka_unit_test(a_window_of_padding_springs_no_trap),
        cmocka_unit_test(each_trap_is_sprung_by_its_own_fault),
        cmocka_unit_test(a_product_traps_only_if_it_makes_the_infinity)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
