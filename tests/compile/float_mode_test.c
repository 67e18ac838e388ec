/* Stochastic rounding and traps in operators. */
#include "compile/mode_rig.h"

#include "base/text.h"

#include <abele/binding.h>
#include <abele/ops/pool.h>
#include <abele/quarter.h>

enum { COUNT = 4096, SIDE = 64 };

/* Five standard deviations of the mean of COUNT roundings, in steps of the type. */
#define SCATTER (5 * 0.5 / SIDE)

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
                       *parts = square(filled(graph, "parts", ABELE_HALF, COUNT, 1.0 / SIDE)),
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
        rig_engine(graph, RIG_SEQUENCE(SWITCH_ON(ABELE_ROUND_STOCHASTICALLY | ABELE_SATURATE_QUARTERS),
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_updates_arrive_only_while_it_is_on),
                                       cmocka_unit_test(casts_give_a_neighbour_and_the_right_mean),
                                       cmocka_unit_test(operators_are_unbiased_and_follow_the_seed_alone),
                                       cmocka_unit_test(a_saved_mode_comes_back),
                                       cmocka_unit_test(a_virtual_graph_has_a_mode_of_its_own),
                                       cmocka_unit_test(a_loop_carries_the_mode_round),
                                       cmocka_unit_test(quarters_round_and_saturate),
                                       cmocka_unit_test(a_window_of_padding_springs_no_trap),
                                       cmocka_unit_test(each_trap_is_sprung_by_its_own_fault),
                                       cmocka_unit_test(a_product_traps_only_if_it_makes_the_infinity)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
