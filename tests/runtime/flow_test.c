#include "support/rig.h"

#include <time.h>

static const abele_tensor *integer(abele_graph *graph, const char *name)
{
    return rig_vector(graph, name, ABELE_INT32, 1);
}

static void loops_nest_around_branches(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *way = integer(graph, "way"), *flip = integer(graph, "flip");
    abele_program *body =
        RIG_SEQUENCE(abele_program_if(flip, rig_mark(way, 1), abele_program_repeat(2, rig_mark(way, 2))),
                     rig_affine(flip, -1, 1), abele_program_sync(true));
    abele_engine *engine = rig_engine(
        graph, RIG_SEQUENCE(abele_program_repeat(4, body), abele_program_repeat(0, rig_mark(way, 9))));
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "way", 221221);
    abele_engine_destroy(engine);
}

static void a_predicate_is_true_if_any_of_its_bits_is_set(void **state)
{
    abele_graph *graph = rig_graph(2);
    const abele_tensor *way = integer(graph, "way"), *wide = rig_vector(graph, "wide", ABELE_INT64, 1);
    const abele_tensor *flags = rig_vector(graph, "flags", ABELE_BOOL, 2);
    abele_engine *engine = rig_engine(
        graph, RIG_SEQUENCE(abele_program_if(wide, rig_mark(way, 1), RIG_NOTHING),
                            abele_program_if(abele_tensor_index(flags, 0), RIG_NOTHING, rig_mark(way, 2))));
    assert_ok(abele_engine_write(engine, "wide", (int64_t[]){INT64_C(1) << 40, 0}, 16));
    assert_ok(abele_engine_write(engine, "flags", (bool[]){false, true, true, false}, 4));
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "way", 12, 0);
    abele_engine_destroy(engine);
}

static void replicas_leave_a_loop_one_by_one_and_meet_after_it(void **state)
{
    abele_graph *graph = rig_graph(3);
    const abele_tensor *way = integer(graph, "way"), *left = integer(graph, "left");
    abele_program *loop = abele_program_while(rig_mark(way, 1), left, true,
                                              RIG_SEQUENCE(rig_mark(way, 2), rig_affine(left, 1, -1)));
    abele_program *until =
        abele_program_while(RIG_NOTHING, left, false, RIG_SEQUENCE(rig_mark(way, 4), rig_affine(left, 1, 1)));
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(loop, rig_mark(way, 3)), until);
    rig_write(engine, "left", 2, 0, 1);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "way", 121213, 13, 1213);

    rig_write(engine, "left", 0, 5, 0);
    assert_ok(abele_engine_run(engine, 1));
    assert_holds(engine, "way", 1212134, 13, 12134);
    abele_engine_destroy(engine);
}

static void each_of_64_replicas_takes_its_own_case(void **state)
{
    abele_graph *graph = rig_graph(64);
    const abele_tensor *way = integer(graph, "way"), *control = rig_vector(graph, "control", ABELE_INT8, 1);
    abele_program *choice = abele_program_switch(control, rig_mark(way, 9));
    abele_program_add_case(&choice, 2, rig_mark(way, 2));
    abele_program_add_case(&choice, -1, rig_mark(way, 1));
    abele_program_add_case(&choice, 0, RIG_NOTHING);
    abele_engine *engine =
        rig_engine(graph, RIG_SEQUENCE(choice, abele_program_switch(control, rig_mark(way, 5))));

    int8_t controls[64];
    int32_t expected[64];
    for (int replica = 0; replica < 64; replica++) {
        controls[replica] = (int8_t)(replica % 4 - 1);
        expected[replica] = (int32_t[]){15, 5, 95, 25}[replica % 4];
    }
    assert_ok(abele_engine_write(engine, "control", controls, sizeof controls) &&
              abele_engine_run(engine, 0));
    check_holds(engine, "way", 64, expected, __FILE__, __LINE__);
    abele_engine_destroy(engine);
}

static void the_deepest_nest_runs(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *count = integer(graph, "count"), *zero = integer(graph, "zero");
    abele_program *increment = rig_affine(count, 1, 1), *nest = RIG_NOTHING;
    for (int depth = 0; depth < ABELE_MAX_NESTING; depth++)
        nest = abele_program_if(zero, RIG_NOTHING, RIG_SEQUENCE(abele_program_retain(increment), nest));
    abele_program_release(increment);
    abele_engine *engine = rig_engine(graph, nest);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "count", ABELE_MAX_NESTING);
    abele_engine_destroy(engine);
}

static void an_abort_stops_the_run_and_shows_its_values(void **state)
{
    abele_graph *graph = rig_graph(2);
    const abele_tensor *way = integer(graph, "way"), *bad = integer(graph, "bad");
    abele_program *check =
        abele_program_if(bad, abele_program_abort("100% wrong", ABELE_TENSORS(bad, way)), RIG_NOTHING);
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(rig_mark(way, 1), check, rig_mark(way, 2)));
    rig_write(engine, "bad", 0, -7);
    assert_false(abele_engine_run(engine, 0));
    abele_error error;
    assert_int_equal(abele_error_take(&error), ABELE_ERROR_RUNTIME);
    assert_string_equal(error.message, "100% wrong: [-7], [1] (replica 1)");

    rig_write(engine, "bad", 0, 0);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "way", 112, 112);
    abele_engine_destroy(engine);
}

static void each_replica_prints_to_stderr(void **state)
{
    abele_graph *graph = rig_graph(2);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 2);
    abele_print_format format = abele_print_format_default();
    format.separator = ',';
    abele_engine *engine =
        rig_engine(graph, RIG_SEQUENCE(abele_program_print("x", x, NULL),
                                       abele_program_print("", abele_tensor_reverse(x, 0), &format)));
    rig_write(engine, "x", 7, 40, 1, 2);
    rig_capture_stderr();
    abele_engine_run(engine, 0);
    assert_string_equal(rig_captured_stderr(), "x: [ 7 40]\nx: [1 2]\n[40, 7]\n[2,1]\n");
    abele_engine_destroy(engine);
}

static bool sleep_a_millisecond(void *context, size_t input_count, const void *const *inputs,
                                size_t output_count, void *const *outputs)
{
    return nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL) == 0;
}

static uint64_t read_cycles(abele_engine *engine, const char *name)
{
    uint32_t words[2];
    assert_ok(abele_engine_read(engine, name, words, sizeof words));
    return (uint64_t)words[1] << 32 | words[0];
}

static void a_count_of_cycles_lies_between_the_stamps_around_it(void **state)
{
    abele_graph *graph = rig_graph(1);
    abele_program *pause = abele_program_call_host(
        abele_graph_add_host_function(graph, "pause", 0, NULL, 0, NULL), 0, NULL, 0, NULL);
    abele_engine *engine = rig_engine(
        graph,
        RIG_SEQUENCE(abele_program_cycle_stamp(rig_vector(graph, "before", ABELE_UINT32, 2)),
                     abele_program_count_cycles(pause, rig_vector(graph, "paused", ABELE_UINT32, 2)),
                     abele_program_cycle_stamp(rig_vector(graph, "after", ABELE_UINT32, 2)),
                     abele_program_count_cycles(RIG_NOTHING, rig_vector(graph, "idle", ABELE_UINT32, 2))));
    assert_ok(abele_engine_connect_function(engine, "pause", 0,
                                            (abele_host_callback){.call = sleep_a_millisecond}));
    assert_ok(abele_engine_run(engine, 0));
    /* A sleep lasts at least as long as was asked, and the clock is 1.33 GHz. */
    assert_in_range(read_cycles(engine, "paused"), 1300000,
                    read_cycles(engine, "after") - read_cycles(engine, "before"));
    assert_true(read_cycles(engine, "idle") >= 1);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_nest_around_branches),
        cmocka_unit_test(a_predicate_is_true_if_any_of_its_bits_is_set),
        cmocka_unit_test(replicas_leave_a_loop_one_by_one_and_meet_after_it),
        cmocka_unit_test(each_of_64_replicas_takes_its_own_case),
        cmocka_unit_test(the_deepest_nest_runs),
        cmocka_unit_test(an_abort_stops_the_run_and_shows_its_values),
        cmocka_unit_test(each_replica_prints_to_stderr),
        cmocka_unit_test(a_count_of_cycles_lies_between_the_stamps_around_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
