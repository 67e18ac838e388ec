/* Definedness follows each element wherever it is moved, and only a use of it is a fault. */
#include "check/planted.h"

#include <abele/binding.h>
#include <abele/ops.h>
#include <math.h>

static const abele_tensor *part(const abele_tensor *vector, size_t begin, size_t end)
{
    return abele_tensor_slice(vector, 0, begin, end);
}

/* Eight ones, but for element 5, which nothing writes. */
static const abele_tensor *add_holed(abele_graph *graph, abele_type type)
{
    const abele_tensor *holed = rig_vector(graph, "holed", type, 8);
    abele_graph_set_initial(graph, part(holed, 0, 5), ABELE_SCALAR(1));
    abele_graph_set_initial(graph, part(holed, 6, 8), ABELE_SCALAR(1));
    return holed;
}

static const abele_tensor *add_number(abele_graph *graph, double number, size_t rank)
{
    const abele_tensor *constant =
        abele_graph_add_constant(graph, "", ABELE_UINT32, rank, (size_t[]){1, 1}, ABELE_SCALAR(number));
    abele_graph_map(graph, constant, 0);
    return constant;
}

/* Runs the program, and checks which elements of "result" are undefined: how many, and the first. */
static void expect_holes(abele_graph *graph, abele_program *program, const char *count, const char *first)
{
    abele_engine *engine = checked(graph, program);
    assert_ok(abele_engine_run(engine, 0));
    uint64_t values[64];
    if (first)
        assert_fails(abele_engine_read(engine, "result", values, ABELE_UNKNOWN_SIZE), ABELE_ERROR_RUNTIME,
                     count, first, "The host read 'result'", "element of 'holed' that nothing wrote");
    else
        assert_ok(abele_engine_read(engine, "result", values, ABELE_UNKNOWN_SIZE));
    abele_engine_destroy(engine);
}

#define ONCE "undefined-delivery:\n"

static void through_copies_and_exchanges(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *holed = add_holed(graph, ABELE_UINT8),
                       *result = rig_vector(graph, "result", ABELE_UINT8, 8);
    const abele_tensor *far = add_defined(graph, "far", ABELE_UINT8, 3, ABELE_DIMS(8));
    expect_holes(graph,
                 RIG_SEQUENCE(abele_program_copy(holed, far),
                              abele_program_copy(far, abele_tensor_reverse(far, 0)),
                              abele_program_copy(far, result)),
                 ONCE, "result[2]");
}

static void through_the_librarys_copying_vertices(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *holed = add_holed(graph, ABELE_FLOAT),
                       *result = rig_vector(graph, "result", ABELE_FLOAT, 8);
    abele_graph_map(graph, part(result, 5, 6), 1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "copy");
    assert_ok(abele_op_copy_in_set(graph, set, holed, result));
    expect_holes(graph, abele_program_execute(set), ONCE, "result[5]");
}

static void the_host_defines_what_it_writes_until_a_reset(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 2),
                       *y = rig_vector(graph, "y", ABELE_INT32, 2);
    const abele_stream *in = abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32, 2),
                       *out = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32, 2);
    abele_engine *engine =
        checked(graph, RIG_SEQUENCE(abele_program_receive(in, y), abele_program_send(y, out),
                                    abele_program_send(x, out)));
    int32_t buffer[2] = {0};
    assert_ok(abele_engine_connect_buffer(engine, "in", buffer, sizeof buffer) &&
              abele_engine_connect_buffer(engine, "out", buffer, sizeof buffer));
    rig_write(engine, "x", 1, 2);
    assert_ok(abele_engine_run(engine, 0) && abele_engine_reset(engine));
    assert_finds(engine, "undefined-delivery, 2 times",
                 "Stream 'out' hands the host x[0], but nothing wrote its value");
}

static void a_predicate_is_a_use(void **state)
{
    for (size_t at = 4; at < 6; at++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *predicate = abele_tensor_index(add_holed(graph, ABELE_INT32), at);
        abele_engine *engine =
            checked_with(graph, abele_program_if(predicate, abele_program_sync(false), RIG_NOTHING),
                         "abele.check.ignore", "undefined-delivery");
        if (at == 5)
            assert_finds(engine, "uninitialised", "The if step depends on holed[5]");
        else
            assert_clean(engine);
    }
}

static void printing_only_draws_a_warning(void **state)
{
    abele_graph *graph = rig_graph(1);
    abele_engine *engine = checked(graph, abele_program_print("look", add_holed(graph, ABELE_INT32), NULL));
    rig_capture_stderr();
    const bool ok = run_once(engine);
    assert_non_null(strstr(rig_captured_stderr(), "step 'look' shows holed[5], but nothing wrote its value"));
    assert_ok(ok);
}

static void through_element_wise_operators(void **state)
{
    const abele_type types[] = {ABELE_FLOAT, ABELE_HALF, ABELE_INT32, ABELE_UINT64};
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *holed = add_holed(graph, types[t]),
                           *result = rig_vector(graph, "result", ABELE_BOOL, 8);
        expect_holes(graph,
                     abele_op_assign(result, ABELE_APPLY(GREATER, ABELE_TENSOR(holed), ABELE_NUMBER(100))),
                     ONCE, "result[5]");
    }
}

static void through_reductions_and_products(void **state)
{
    const abele_reduction reductions[] = {ABELE_REDUCE_ADD, ABELE_REDUCE_MIN, ABELE_REDUCE_MAX};
    for (size_t r = 0; r < sizeof reductions / sizeof *reductions; r++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *matrix = abele_tensor_reshape(add_holed(graph, ABELE_FLOAT), ABELE_DIMS(4, 2));
        expect_holes(
            graph,
            abele_op_reduce_into(graph, rig_vector(graph, "result", ABELE_FLOAT, 4), matrix,
                                 (abele_reduce){.reduction = reductions[r], .dim_count = ABELE_DIMS(1)}),
            ONCE, "result[2]");
    }
    abele_graph *graph = rig_graph(1);
    const abele_tensor *result =
        abele_tensor_reshape(rig_vector(graph, "result", ABELE_FLOAT, 12), ABELE_DIMS(4, 3));
    expect_holes(graph,
                 abele_op_matmul_into(result,
                                      abele_tensor_reshape(add_holed(graph, ABELE_FLOAT), ABELE_DIMS(4, 2)),
                                      add_defined(graph, "b", ABELE_FLOAT, 1, ABELE_DIMS(2, 3))),
                 "3 times", "result[6]");
}

static void through_dynamic_slices_and_updates(void **state)
{
    const abele_slicing slicing = {.dim_count = ABELE_DIMS(0)};
    for (size_t at = 4; at < 6; at++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *holed = add_holed(graph, ABELE_INT32),
                           *result = rig_vector(graph, "result", ABELE_INT32, 1);
        expect_holes(graph, abele_op_slice_into(result, holed, add_number(graph, (double)at, 1), &slicing),
                     ONCE, at == 5 ? "result[0]" : NULL);

        graph = rig_graph(1);
        holed = add_holed(graph, ABELE_UINT32);
        result = rig_vector(graph, "result", ABELE_UINT32, 8);
        expect_holes(
            graph,
            RIG_SEQUENCE(abele_op_update(holed, add_number(graph, 7, 1), add_number(graph, (double)at, 1),
                                         &slicing, ABELE_COMBINE_REPLACE),
                         abele_program_copy(holed, result)),
            ONCE, at == 5 ? NULL : "result[5]");
    }
}

static void through_a_remote_buffer_unless_the_host_writes_the_row(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_remote_buffer *buffer = abele_graph_add_remote_buffer(graph, "rows", ABELE_INT32, 8, 3);
    const abele_tensor *holed = add_holed(graph, ABELE_INT32),
                       *result = rig_vector(graph, "result", ABELE_INT32, 8);
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.mode", "check"}};
    abele_engine *engine =
        rig_engine_with(graph, &settings,
                        ABELE_PROGRAMS(abele_program_store_rows(holed, buffer, add_number(graph, 2, 1)),
                                       abele_program_load_rows(buffer, add_number(graph, 2, 1), result),
                                       abele_program_load_rows(buffer, add_number(graph, 1, 1), result)));
    int32_t values[8];
    assert_ok(abele_engine_run(engine, 0) && abele_engine_run(engine, 2) &&
              abele_engine_read(engine, "result", values, sizeof values));
    assert_ok(abele_engine_run(engine, 1));
    assert_fails(abele_engine_read(engine, "result", values, sizeof values), ABELE_ERROR_RUNTIME, ONCE,
                 "result[5]", "'holed'");
    assert_ok(abele_engine_write_row(engine, "rows", 0, 2, values, sizeof values) &&
              abele_engine_run(engine, 1));
    assert_holds(engine, "result", 1, 1, 1, 1, 1, 0, 1, 1);
    abele_engine_destroy(engine);
}

/* Replica 0 fills its hole, and replica 1 does not. */
static void between_replicas(void **state)
{
    const struct {
        abele_collective_kind kind;
        size_t count;
        const char *times, *first;
    } cases[] = {{ABELE_ALL_REDUCE, 8, "2 times", "result[5] of replica 0"},
                 {ABELE_ALL_GATHER, 16, "2 times", "result[13] of replica 0"},
                 {ABELE_REDUCE_SCATTER, 4, ONCE, "result[1] of replica 1"},
                 {ABELE_ALL_TO_ALL, 8, ONCE, "result[5] of replica 1"}};
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        abele_graph *graph = rig_graph(2);
        const abele_tensor *holed = add_holed(graph, ABELE_INT32),
                           *result = rig_vector(graph, "result", ABELE_INT32, cases[c].count);
        const abele_tensor *replica = abele_graph_add_replica_index(graph, "replica");
        abele_graph_map(graph, replica, 0);
        expect_holes(
            graph,
            RIG_SEQUENCE(abele_program_if(replica, RIG_NOTHING,
                                          abele_program_copy(part(holed, 0, 1), part(holed, 5, 6))),
                         abele_program_collective((abele_collective){.kind = cases[c].kind}, holed, result)),
            cases[c].times, cases[c].first);
    }
}

static void the_first_nan_may_come_from_the_host_or_an_operator(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_FLOAT, 2),
                       *y = rig_vector(graph, "y", ABELE_FLOAT, 2);
    abele_engine *engine = checked_with(graph, abele_op_assign(y, ABELE_APPLY(SQRT, ABELE_TENSOR(x))),
                                        "abele.check.nonFinite", "true");
    assert_ok(abele_engine_write(engine, "x", (float[]){4, 9}, 8) && abele_engine_run(engine, 0));
    assert_ok(abele_engine_write(engine, "x", (float[]){4, -9}, 8));
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "Kernel 'abele.map' writes NaN to y[1]");
    assert_ok(abele_engine_write(engine, "x", (float[]){-INFINITY, 9}, 8));
    assert_finds(engine, "1 fault\n", "The host write 'x' writes -infinity to x[0]");
}

static void what_an_error_cannot_carry_is_logged(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *predicate = abele_tensor_index(add_holed(graph, ABELE_INT32), 5);
    abele_program *steps = RIG_NOTHING;
    for (int i = 0; i < 40; i++)
        steps =
            abele_program_append(steps, abele_program_if(predicate, abele_program_sync(false), RIG_NOTHING));
    abele_engine *engine = checked(graph, steps);
    rig_capture_stderr();
    const bool ok = run_once(engine);
    assert_non_null(strstr(rig_captured_stderr(), "fault 40. uninitialised"));
    assert_fails(ok, ABELE_ERROR_RUNTIME, "40 faults", "are in the log", "abele.check.ignore");

    graph = rig_graph(1);
    engine = checked(graph, abele_program_if(abele_tensor_index(add_holed(graph, ABELE_INT32), 5),
                                             RIG_NOTHING, abele_program_abort("gave up", 0, NULL)));
    rig_capture_stderr();
    const bool went_on = run_once(engine);
    assert_non_null(strstr(rig_captured_stderr(), "depends on holed[5]"));
    assert_fails(went_on, ABELE_ERROR_RUNTIME, "gave up");
}

static void an_unknown_kind_is_refused(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_settings settings = {.struct_size = sizeof settings,
                                     .option_count = 1,
                                     .options = &(abele_option){"abele.check.ignore", "discarded,input"}};
    assert_fails(abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(RIG_NOTHING), NULL), &settings),
                 ABELE_ERROR_OPTION, "abele.check.ignore", "input-write", "non-finite", "'discarded,input'");
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(through_copies_and_exchanges),
        cmocka_unit_test(through_the_librarys_copying_vertices),
        cmocka_unit_test(the_host_defines_what_it_writes_until_a_reset),
        cmocka_unit_test(a_predicate_is_a_use),
        cmocka_unit_test(printing_only_draws_a_warning),
        cmocka_unit_test(through_element_wise_operators),
        cmocka_unit_test(through_reductions_and_products),
        cmocka_unit_test(through_dynamic_slices_and_updates),
        cmocka_unit_test(through_a_remote_buffer_unless_the_host_writes_the_row),
        cmocka_unit_test(between_replicas),
        cmocka_unit_test(the_first_nan_may_come_from_the_host_or_an_operator),
        cmocka_unit_test(what_an_error_cannot_carry_is_logged),
        cmocka_unit_test(an_unknown_kind_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
