/* Host times and counts of runs. Vertices that spin on the clock give lower bounds, which hold on any
 * machine. */
#include "support/profile_rig.h"
#include "support/rig.h"

#include "base/clock.h"
#include "host/host.h"
#include "runtime/flow.h"

enum { TILES = 16, SPIN_NS = 20000 };

static void spin(uint64_t nanoseconds)
{
    for (const uint64_t start = ab_nanoseconds(); ab_nanoseconds() - start < nanoseconds;)
        ;
}

typedef struct {
    ABELE_INPUT_VECTOR(int) in;
    ABELE_OUTPUT_VECTOR(int) out;
} Spin;

ABELE_VERTEX(Spin)
{
    spin(SPIN_NS);
    memcpy(self->out.data, self->in.data, self->out.size * sizeof(int));
    return true;
}

static const abele_settings *instrumented(const char *mode)
{
    static abele_option options[] = {{"debug.instrument", "true"}, {"abele.mode", NULL}};
    static const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 2, .options = options};
    options[1].value = mode;
    return &settings;
}

/* A ring, in which steps 0, 1 and 2 are a quick set, a slow set and a shift. */
static abele_executable *compile_ring(uint64_t repeats)
{
    abele_graph *graph = small_graph(TILES);
    assert_ok(ABELE_REGISTER(Spin, ABELE_FIELD(Spin, in), ABELE_FIELD(Spin, out)));
    const abele_tensor *a = add_rows(graph, "a", TILES, 64, TILES),
                       *b = add_rows(graph, "b", TILES, 64, TILES);
    const abele_tensor *c = add_rows(graph, "c", TILES, 64, TILES);
    abele_compute_set *quick = abele_graph_add_compute_set(graph, "quick"),
                      *slow = abele_graph_add_compute_set(graph, "slow");
    abele_program *shift = RIG_NOTHING;
    for (size_t tile = 0; tile < TILES; tile++) {
        add_one(graph, quick, abele_tensor_index(a, tile), abele_tensor_index(b, tile), tile);
        abele_vertex *vertex = abele_graph_add_vertex(graph, slow, "Spin");
        abele_vertex_connect(vertex, "in", abele_tensor_index(b, tile));
        abele_vertex_connect(vertex, "out", abele_tensor_index(c, tile));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_program_add(&shift, abele_program_copy(abele_tensor_index(c, tile),
                                                     abele_tensor_index(a, (tile + 1) % TILES)));
    }
    abele_program *loop = abele_program_repeat(
        repeats, RIG_SEQUENCE(abele_program_execute(quick), abele_program_execute(slow), shift));
    abele_executable *executable = abele_compile(graph, 1, &loop, NULL);
    abele_graph_release(graph);
    assert_ok(executable);
    return executable;
}

static ab_host_choices run_ring(const abele_executable *executable, ab_timer *timer)
{
    ab_tuning tuning = ab_tuning_for(2);
    tuning.fuse_above_ns = 0;
    tuning.search_share = 0; /* or a slow run might try another plan */
    tuning.private_cache = tuning.shared_cache = 4096;
    ab_host_choices choices = {0};
    ab_backend *backend = ab_host_create_tuned(
        executable, &(ab_backend_options){.threads = 2, .timer = timer}, &tuning, &choices);
    ab_host_io *io = ab_host_io_create(executable, false);
    ab_flow *flow = ab_flow_create(executable, backend, io);
    assert_ok(backend->prepare(backend) && backend->reset(backend) && ab_flow_run(flow, 0));
    ab_flow_destroy(flow);
    ab_host_io_destroy(io);
    backend->destroy(backend);
    return choices;
}

static void a_time_tiled_loop_is_timed_by_step_and_keeps_its_plan(void **state)
{
    enum { REPEATS = 24 };
    abele_executable *executable = compile_ring(REPEATS);
    ab_timer *timer = ab_timer_create(executable);
    const ab_host_choices plain = run_ring(executable, NULL), timed = run_ring(executable, timer);
    assert_true(timed.blocked_loops > 0);
    assert_memory_equal(&plain, &timed, sizeof plain);

    const ab_timings *timings = ab_timer_collect(timer);
    for (size_t s = 0; s < executable->steps.count; s++) {
        const ab_step *step = &executable->steps.items[s];
        assert_int_equal(timings->steps[s].is_measured, step->child_count == 0);
        if (step->kind != AB_STEP_EXECUTE)
            continue;
        const ab_compute_set *set = &executable->sets.items[step->index];
        const double time = timings->steps[s].nanoseconds,
                     of_type = timings->vertex_types[set->vertices->type].nanoseconds;
        assert_true(time <= of_type + 1 && of_type <= time + 1);
        assert_true(strcmp(set->name, "slow") != 0 ||
                    time >= 0.9 * (double)REPEATS * (double)TILES * (double)SPIN_NS);
    }
    ab_timer_destroy(timer);
    abele_executable_release(executable);
}

/* With made-up times, so that the sums are exact. */
static void samples_stand_for_the_runs_between_them_unless_they_are_outliers(void **state)
{
    enum { RUNS = 1000000, FIRST_NS = 30, SECOND_NS = 10, INTERRUPTION_NS = 5000000 };
    abele_executable *executable = compile_ring(1);
    ab_timer *timer = ab_timer_create(executable);
    ab_stopwatch *watch = ab_timer_add_stopwatch(timer, 2);
    watch->clock_cost = 20;
    ab_timer_assign_lap(timer, 0, 0, AB_ABSENT, 10);
    ab_timer_assign_lap(timer, 0, 1, AB_ABSENT, 20);
    ab_timer_assign_lap(timer, 1, 2, 0, 1);
    size_t samples = 0;
    for (size_t run = 0; run < RUNS; run++)
        if (ab_stopwatch_is_due(watch)) {
            const uint64_t second = SECOND_NS + (++samples == 100 ? INTERRUPTION_NS : 0);
            ab_stopwatch_lap(watch, 0, FIRST_NS + 20);
            ab_stopwatch_lap(watch, 1, second + 20);
            ab_stopwatch_stop(watch, FIRST_NS + second + 40);
        }
    assert_true(samples * 3 * 20 < RUNS * (FIRST_NS + SECOND_NS) / 100);

    const ab_timings *timings = ab_timer_collect(timer);
    assert_true(timings->is_sampled);
    assert_true(timings->steps[0].nanoseconds == (double)RUNS * 10.0 &&
                timings->steps[1].nanoseconds == (double)RUNS * 20.0);
    assert_in_range(timings->vertex_types[0].nanoseconds - (double)INTERRUPTION_NS, RUNS * SECOND_NS,
                    RUNS * SECOND_NS * 1.01);
    ab_timer_destroy(timer);
    abele_executable_release(executable);
}

static void runs_count_only_while_profiling_is_on(void **state)
{
    for (const char *const *mode = (const char *[]){"fast", "model", NULL}; *mode; mode++) {
        abele_engine *engine = abele_engine_create(compile_ring(2), instrumented(*mode));
        assert_ok(abele_engine_run(engine, 0) && abele_engine_clear_profile(engine) &&
                  abele_engine_run(engine, 0));
        abele_profile *first = profile_of_engine(engine);
        assert_ok(abele_engine_set_profiling(engine, false) && abele_engine_run(engine, 0));
        abele_profile *second = profile_of_engine(engine);
        assert_true(json_equal(first->root, second->root));
        assert_ok(abele_engine_run(engine, 0) && abele_engine_set_profiling(engine, true) &&
                  abele_engine_run(engine, 0));
        abele_profile *third = profile_of_engine(engine);

        assert_int_equal(number_at(first, "steps/1/runs"), 2);
        assert_int_equal(number_at(third, "steps/1/runs"), 4);
        assert_int_equal(number_at(third, "programs/0/runs"), 2);
        assert_true(number_at(third, "time/cycles") == 2 * number_at(first, "time/cycles"));
        assert_true(number_at(third, "host/elapsedNs") >= 2 * TILES * SPIN_NS);
        if (**mode == 'f')
            assert_true(number_at(third, "steps/1/hostNs") >= 0.9 * 4 * (double)TILES * (double)SPIN_NS);
        else
            assert_true(json_is_null(ab_find(third->root, "steps/1/hostNs")));
        abele_profile_destroy(first);
        abele_profile_destroy(second);
        abele_profile_destroy(third);
        abele_engine_destroy(engine);
    }
}

static bool fetch_slowly(void *engine, void *data)
{
    spin(SPIN_NS);
    *(int32_t *)data = 0;
    assert_fails(abele_engine_profile(engine), ABELE_ERROR_RUNTIME,
                 "cannot profile an engine from one of its callbacks");
    return true;
}

static void loops_and_branches_are_counted_as_the_data_took_them(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *left = rig_vector(graph, "left", ABELE_INT32, 1),
                       *zero = rig_vector(graph, "zero", ABELE_INT32, 1);
    const abele_stream *stream = abele_graph_add_stream(graph, "feed", ABELE_STREAM_IN, ABELE_INT32, 1);
    abele_program *branch = abele_program_if(zero, abele_program_named(abele_program_sync(false), "never"),
                                             abele_program_receive(stream, zero));
    abele_program *loop =
        abele_program_while(RIG_NOTHING, left, true, RIG_SEQUENCE(rig_affine(left, 1, -1), branch));
    abele_engine *engine = rig_engine_with(graph, instrumented("fast"), ABELE_PROGRAMS(loop, RIG_NOTHING));
    assert_ok(abele_engine_connect_callback(
        engine, "feed", 0, (abele_stream_callback){.fetch = fetch_slowly, .context = engine}));
    rig_write(engine, "left", 7);
    assert_ok(abele_engine_run(engine, 0));

    abele_profile *profile = profile_of_engine(engine);
    const size_t feed = index_named(profile, "steps", "feed");
    assert_int_equal(number_at(profile, "counted"), 1);
    assert_int_equal(number_at(profile, "programs/1/runs"), 0);
    assert_int_equal(number_at(profile, "steps/%zu/runs", feed), 7);
    assert_int_equal(number_at(profile, "steps/%zu/runs", index_named(profile, "steps", "left")), 8);
    assert_int_equal(number_at(profile, "steps/%zu/runs", index_named(profile, "steps", "never")), 0);
    assert_true(number_at(profile, "steps/%zu/hostNs", feed) >= 0.9 * 7 * (double)SPIN_NS);
    abele_profile_destroy(profile);
    abele_engine_destroy(engine);
}

/* A loop of 100 turns with a branch that is never taken. Its body is also run once before it. */
static abele_profile *profile_countdown(const char *mode)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *left = rig_vector(graph, "left", ABELE_INT32, 1),
                       *zero = rig_vector(graph, "zero", ABELE_INT32, 1);
    abele_program *step = rig_affine(left, 1, -1);
    abele_program *before = abele_program_retain(step);
    abele_program *steps = RIG_SEQUENCE(
        before, abele_program_while(RIG_NOTHING, left, true, step),
        abele_program_if(zero, abele_program_repeat(100000, rig_affine(zero, 1, 0)), RIG_NOTHING));
    abele_engine *engine = rig_engine_with(graph, instrumented(mode), 1, &steps);
    rig_write(engine, "left", 101);
    assert_ok(abele_engine_run(engine, 0));
    abele_profile *profile = profile_of_engine(engine);
    abele_engine_destroy(engine);
    return profile;
}

static void the_total_and_the_tree_follow_the_data_as_the_model_does(void **state)
{
    abele_profile *fast = profile_countdown("fast"), *model = profile_countdown("model");
    const double cycles = number_at(model, "time/cycles");
    assert_int_equal(number_at(fast, "time/cycles"), cycles);
    assert_int_equal(number_at(fast, "time/compute"), number_at(model, "time/compute"));
    assert_int_equal(number_at(fast, "time/guessedFlow"), 0);
    assert_int_equal(number_at(fast, "programs/0/time/guessedFlow"), 1);
    assert_int_equal(number_at(fast, "nodes/%.0f/cycles", number_at(fast, "programs/0/node")), cycles);
    assert_int_equal(number_at(fast, "steps/%zu/runs", index_named(fast, "steps", "left")), 101);
    abele_profile_destroy(fast);
    abele_profile_destroy(model);
}

static void a_kernel_is_timed_too(void **state)
{
    abele_graph *graph = small_graph(TILES);
    const abele_tensor *a = abele_graph_add_variable(graph, "a", ABELE_FLOAT, ABELE_DIMS(200, 200));
    abele_graph_map(graph, a, 0);
    abele_program *steps = RIG_NOTHING;
    assert_ok(abele_op_matmul(graph, "square", ABELE_FLOAT, a, a, &steps));
    abele_engine *engine = rig_engine_with(graph, instrumented("fast"), 1, &steps);
    assert_ok(abele_engine_run(engine, 0));
    abele_profile *profile = profile_of_engine(engine);
    assert_string_equal(text_at(profile, "steps/0/kind"), "kernel");
    assert_true(number_at(profile, "steps/0/hostNs") > 1000);
    abele_profile_destroy(profile);
    abele_engine_destroy(engine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_time_tiled_loop_is_timed_by_step_and_keeps_its_plan),
        cmocka_unit_test(samples_stand_for_the_runs_between_them_unless_they_are_outliers),
        cmocka_unit_test(runs_count_only_while_profiling_is_on),
        cmocka_unit_test(loops_and_branches_are_counted_as_the_data_took_them),
        cmocka_unit_test(the_total_and_the_tree_follow_the_data_as_the_model_does),
        cmocka_unit_test(a_kernel_is_timed_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
