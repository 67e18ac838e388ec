/* Modelled time, as a program counts it in replay and as it is estimated without data. */
#include "ipu/model_rig.h"

enum { SYNC = 110, STREAMED = 4096 };

/* `vertices` vertices on one tile, with an estimate unless `cycles` is 0. */
static abele_program *compute(abele_graph *graph, size_t tile, size_t vertices, uint64_t cycles)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    for (size_t v = 0; v < vertices; v++) {
        const abele_tensor *data = vector_on(graph, NULL, ABELE_INT32, 10, tile);
        abele_vertex *vertex = add_one(graph, set, data, data, tile);
        assert_ok(!cycles || abele_vertex_set_estimate(vertex, (abele_estimate){.cycles = cycles}));
    }
    return abele_program_execute(set);
}

static abele_program *hop(abele_graph *graph, size_t from, size_t to)
{
    return abele_program_copy(vector_on(graph, NULL, ABELE_INT32, 1, from),
                              vector_on(graph, NULL, ABELE_INT32, 1, to));
}

/* Takes over both. The estimate has to agree with the count. */
static ab_ipu_time time_of(abele_graph *graph, abele_program *program)
{
    static int32_t host_data[STREAMED];
    const abele_tensor *counter = vector_on(graph, "counter", ABELE_UINT32, 2, 0);
    assert_ok(abele_graph_add_host_read(graph, "counter", counter));
    ab_ipu_plan *plan = plan_of(graph, abele_program_count_cycles(program, counter));
    abele_engine *engine = engine_in("model", abele_executable_retain((abele_executable *)plan->executable));
    for (size_t s = 0; s < plan->executable->streams.count; s++)
        assert_ok(abele_engine_connect_buffer(engine, plan->executable->streams.items[s].name, host_data,
                                              sizeof host_data));
    const ab_ipu_time estimate = ab_ipu_estimate(plan, 0);
    for (int run = 0; run < 2; run++) {
        uint64_t counted = 0;
        assert_ok(abele_engine_run(engine, 0) &&
                  abele_engine_read(engine, "counter", &counted, sizeof counted));
        assert_int_equal(counted, estimate.cycles);
    }
    abele_engine_destroy(engine);
    free_plan(plan);
    return estimate;
}

static void workers_take_turns(void **state)
{
    const size_t vertices[] = {1, 6, 7}, expected[] = {600, 600, 1200};
    for (size_t c = 0; c < AB_COUNT_OF(vertices); c++) {
        abele_graph *graph = small_graph(2);
        const ab_ipu_time time = time_of(graph, compute(graph, 1, vertices[c], 100));
        assert_int_equal(time.cycles, expected[c]);
        assert_false(time.is_fallback);
    }
}

static void a_missing_estimate_is_guessed_and_marked(void **state)
{
    abele_graph *graph = small_graph(2);
    const ab_ipu_time time = time_of(graph, compute(graph, 1, 1, 0));
    assert_int_equal(time.cycles, 6 * (20 + 4 * 20));
    assert_true(time.is_fallback);
}

static void tiles_run_ahead_until_an_exchange(void **state)
{
    abele_graph *graph = small_graph(4);
    assert_int_equal(time_of(graph, SEQUENCE(compute(graph, 0, 1, 100), compute(graph, 1, 1, 100))).cycles,
                     600);

    graph = small_graph(4);
    const uint64_t alone = time_of(graph, hop(graph, 2, 3)).cycles;
    assert_in_range(alone, SYNC + 50, SYNC + 70);

    graph = small_graph(4);
    abele_program *step = SEQUENCE(compute(graph, 0, 1, 100), hop(graph, 2, 3), compute(graph, 1, 1, 100));
    assert_int_equal(time_of(graph, abele_program_repeat(1000, step)).cycles, 1000 * (600 + SYNC) + 600);
}

static void an_exchange_between_ipus_needs_the_global_sync(void **state)
{
    abele_graph *graph = graph_for("ipu1", 2);
    const ab_ipu_time time = time_of(graph, hop(graph, 0, 1216));
    assert_in_range(time.cycles, 750, 950);
    assert_true(time.busy[AB_ACTIVITY_GLOBAL_EXCHANGE] > 0 && time.busy[AB_ACTIVITY_EXCHANGE] == 0);
}

/* A stream lands on `tile`, while tiles 2 and 3 exchange and compute. */
static uint64_t time_with_stream(size_t tile, uint64_t compute_cycles)
{
    abele_graph *graph = small_graph(4);
    const abele_stream *stream = abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32, STREAMED);
    abele_program *program =
        abele_program_receive(stream, vector_on(graph, NULL, ABELE_INT32, STREAMED, tile));
    if (compute_cycles)
        program = SEQUENCE(program, hop(graph, 2, 3), compute(graph, 3, 1, compute_cycles / 6));
    return time_of(graph, program).cycles;
}

static void a_host_transfer_overlaps_the_work_of_other_tiles(void **state)
{
    const uint64_t transfer = time_with_stream(0, 0);
    assert_int_equal(time_with_stream(0, 6000), transfer);
    assert_in_range(time_with_stream(0, 60000), 60000, 60200);
    assert_in_range(time_with_stream(2, 60000), transfer + 60000, transfer + 60200);
}

static void adjacent_streams_wait_for_the_host_once_in_any_order(void **state)
{
    abele_graph *graph = small_graph(2);
    abele_program *receives[2];
    for (size_t s = 0; s < AB_COUNT_OF(receives); s++)
        receives[s] = abele_program_receive(
            abele_graph_add_stream(graph, s ? "b" : "a", ABELE_STREAM_IN, ABELE_INT32, 4),
            vector_on(graph, NULL, ABELE_INT32, 4, s));
    abele_program *forwards = SEQUENCE(abele_program_retain(receives[0]), abele_program_retain(receives[1])),
                  *loop = abele_program_repeat(10, abele_program_retain(forwards));
    abele_executable *executable =
        abele_compile(graph, ABELE_PROGRAMS(forwards, SEQUENCE(receives[1], receives[0]), loop), NULL);
    assert_ok(executable);
    abele_graph_release(graph);

    ab_ipu_plan *plan = ab_ipu_plan_create(executable);
    const uint64_t cycles = ab_ipu_estimate(plan, 0).cycles;
    assert_in_range(cycles, plan->parameters.host_latency, plan->parameters.host_latency + 100);
    assert_int_equal(ab_ipu_estimate(plan, 1).cycles, cycles);
    assert_int_equal(ab_ipu_estimate(plan, 2).cycles, 10 * cycles);
    free_plan(plan);
}

static void without_data_a_branch_takes_its_longest_way(void **state)
{
    abele_graph *graph = small_graph(2);
    ab_ipu_plan *plan =
        plan_of(graph, abele_program_if(abele_tensor_index(add_ramp(graph, "flag", 1, 0, 0), 0),
                                        compute(graph, 0, 1, 100), compute(graph, 1, 1, 1000)));
    const ab_ipu_time time = ab_ipu_estimate(plan, 0);
    assert_in_range(time.cycles, 6000 + SYNC, 6000 + SYNC + 70);
    assert_true(time.has_guessed_flow);
    free_plan(plan);
}

int main(void)
{
    unsetenv("ABELE_MODE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(workers_take_turns),
        cmocka_unit_test(a_missing_estimate_is_guessed_and_marked),
        cmocka_unit_test(tiles_run_ahead_until_an_exchange),
        cmocka_unit_test(an_exchange_between_ipus_needs_the_global_sync),
        cmocka_unit_test(a_host_transfer_overlaps_the_work_of_other_tiles),
        cmocka_unit_test(adjacent_streams_wait_for_the_host_once_in_any_order),
        cmocka_unit_test(without_data_a_branch_takes_its_longest_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
