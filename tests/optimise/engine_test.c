/* What users see of the optimiser: its two options, their own steps in the profile, and nothing after a
 * failure. */
#include "support/profile_rig.h"
#include "support/rig.h"

#include "base/memory.h"

enum { SIDE = 1024 };

static const abele_tensor *add_map(abele_graph *graph, const char *name, const abele_tensor *x,
                                   abele_program **steps)
{
    return abele_op_map(graph, name, ABELE_APPLY(ADD, ABELE_TENSOR(x), ABELE_NUMBER(1)), steps);
}

/* Two maps that fuse, a reduction that joins them in slabs, and four small maps that are batched. */
static abele_engine *load_with(size_t count, const abele_option *options)
{
    abele_graph *graph = small_graph(64);
    abele_program *steps = RIG_NOTHING;
    const abele_tensor *x = add_map(graph, "first", add_rows(graph, "x", SIDE, SIDE, 64), &steps), *parts[4];
    const abele_tensor *sums =
        abele_op_reduce(graph, "sums", ABELE_INT32, add_map(graph, "second", x, &steps),
                        (abele_reduce){.dim_count = ABELE_DIMS(1)}, &steps);
    for (size_t p = 0; p < 4; p++)
        parts[p] =
            add_map(graph, (char[]){(char)('a' + p), 0}, abele_tensor_slice(sums, 0, p, p + 1), &steps);
    assert_ok(abele_graph_add_host_read(graph, "out", abele_tensor_concat(0, 4, parts)));
    abele_executable *executable = abele_compile(graph, 1, &steps, NULL);
    abele_graph_release(graph);
    return abele_engine_create(executable,
                               &(abele_settings){sizeof(abele_settings), count, .options = options});
}

#define LOAD_WITH(...) load_with(ABELE_LIST(const abele_option, __VA_ARGS__))

static void run_and_check(abele_engine *engine)
{
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "out", 2 * SIDE + 1, 2 * SIDE + 1, 2 * SIDE + 1, 2 * SIDE + 1);
}

static const char *printed(const char *after, const char *skipped)
{
    rig_capture_stderr();
    abele_engine *engine =
        LOAD_WITH({"abele.printAfter", after}, {"abele.skipPasses", skipped}, {"abele.threads", "2"});
    const char *text = rig_captured_stderr();
    run_and_check(engine);
    abele_engine_destroy(engine);
    return text;
}

static void the_program_is_printed_after_the_named_passes(void **state)
{
    assert_string_equal(printed("", ""), "");
    const char *text = printed("input", "");
    assert_says(text, "after input", "abele.map 'second'", "abele.reduce 'sums'");
    assert_null(strstr(text, "after fuse"));
    assert_says(printed("fuse, slab", ""), "after fuse", "for 2 steps", "after slab", "slabs, holding",
                "for 4 steps");
}

static void passes_can_be_skipped(void **state)
{
    const char *text = printed("slab", "fuse,slab");
    assert_says(text, "abele.map 'second'", "for 4 steps");
    assert_null(strstr(text, "slabs"));
    assert_null(strstr(printed("all", "all"), "; for "));
}

static void the_environment_overrides_the_options(void **state)
{
    setenv("ABELE_SKIP_PASSES", "all", true);
    setenv("ABELE_PRINT_AFTER", "slab", true);
    const char *text = printed("", "");
    unsetenv("ABELE_SKIP_PASSES");
    unsetenv("ABELE_PRINT_AFTER");
    assert_says(text, "after slab", "abele.map 'second'");
}

static void an_unknown_pass_is_refused_with_the_known_ones(void **state)
{
    assert_fails(LOAD_WITH({"abele.skipPasses", "fuse, melt"}), ABELE_ERROR_OPTION, "abele.skipPasses",
                 "melt", "forward");
    assert_fails(LOAD_WITH({"abele.printAfter", "fus"}), ABELE_ERROR_OPTION, "abele.printAfter", "slab");
}

static void each_fused_step_has_host_time_of_its_own(void **state)
{
    abele_engine *engine = LOAD_WITH({"debug.instrument", "true"}, {"abele.threads", "2"});
    run_and_check(engine);
    abele_profile *profile = profile_of_engine(engine);
    const char *const names[] = {"first", "second", "sums", "a", "b", "c", "d"};
    for (size_t n = 0; n < AB_COUNT_OF(names); n++) {
        const size_t step = index_named(profile, "steps", names[n]);
        assert_true(number_at(profile, "steps/%zu/runs", step) == 1);
        assert_true(number_at(profile, "steps/%zu/hostNs", step) >= (n < 3 ? 1000 : 0));
    }
    abele_profile_destroy(profile);
    abele_engine_destroy(engine);
}

/* ---- Failures ---- */

static bool plan_gate(const abele_kernel_call *call, abele_kernel_plan *plan)
{
    plan->chunks[0] = 1;
    return true;
}

static bool run_gate(const abele_kernel_call *call, size_t stage, size_t chunk)
{
    return *(const int32_t *)call->operands->data != 0;
}

/* It fails until the host writes "open". */
static abele_program *gate(abele_graph *graph)
{
    assert_ok(abele_kernel_register(
        &(abele_kernel){sizeof(abele_kernel), "gate", 0, .plan = plan_gate, .run = run_gate}));
    const abele_operand open = {rig_vector(graph, "open", ABELE_INT32, 1), ABELE_OPERAND_READ};
    return abele_program_kernel("gate", 1, &open, NULL, 0);
}

static abele_program *set_to(const abele_tensor *x, double value)
{
    return abele_op_assign(x, ABELE_NUMBER(value));
}

static void a_write_before_a_failure_is_kept(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1);
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(set_to(x, 1), gate(graph), set_to(x, 2)));
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "gate");
    assert_holds(engine, "x", 1);
    rig_write(engine, "open", 1);
    assert_ok(abele_engine_run(engine, 0));
    assert_holds(engine, "x", 2);
    abele_engine_destroy(engine);
}

static void a_write_before_a_missing_row_is_kept(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1),
                       *row = rig_vector(graph, "row", ABELE_UINT32, 1);
    abele_program *load =
        abele_program_load_rows(abele_graph_add_remote_buffer(graph, "rows", ABELE_INT32, 1, 2), row,
                                rig_vector(graph, "loaded", ABELE_INT32, 1));
    abele_engine *engine = rig_engine(graph, RIG_SEQUENCE(set_to(x, 1), load, set_to(x, 2)));
    rig_write(engine, "row", 2);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "rows");
    assert_holds(engine, "x", 1);
    abele_engine_destroy(engine);
}

/* With no gate, each of three passes would have the first map write the destination. */
static void a_write_after_a_failure_is_not_begun(void **state)
{
    const char *const others[] = {"forward, fuse", "rename, fuse", "rename, forward"};
    for (size_t p = 0; p < AB_COUNT_OF(others); p++) {
        abele_graph *graph = rig_graph(1);
        const abele_tensor *y = rig_vector(graph, "y", ABELE_INT32, 2);
        abele_program *steps = RIG_NOTHING;
        const abele_tensor *made = add_map(graph, "made", rig_vector(graph, "x", ABELE_INT32, 2), &steps);
        steps = RIG_SEQUENCE(steps, gate(graph),
                             p < 2 ? abele_program_copy(made, y)
                                   : abele_op_assign(y, ABELE_APPLY(SQUARE, ABELE_TENSOR(made))));
        const abele_settings settings = {sizeof settings, 1,
                                         .options = &(abele_option){"abele.skipPasses", others[p]}};
        abele_engine *engine = rig_engine_with(graph, &settings, 1, &steps);
        assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "gate");
        assert_holds(engine, "y", 0, 0);
        rig_write(engine, "open", 1);
        assert_ok(abele_engine_run(engine, 0));
        assert_holds(engine, "y", 1, 1);
        abele_engine_destroy(engine);
    }
}

/* Only the last row has a bad label, so slabs would get through all the others first. */
static void no_slab_after_a_failing_loss_is_begun(void **state)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *labels = rig_vector(graph, "labels", ABELE_INT32, SIDE);
    const abele_tensor *scores =
                           abele_graph_add_variable(graph, "scores", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE)),
                       *deltas =
                           abele_graph_add_variable(graph, "deltas", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE));
    assert_ok(
        abele_graph_map(graph, scores, 0) && abele_graph_map(graph, deltas, 0) &&
        abele_graph_set_initial(graph, abele_tensor_slice(labels, 0, SIDE - 1, SIDE), ABELE_SCALAR(SIDE)));
    abele_program *steps = abele_op_loss(ABELE_SUM_SQUARED, scores, labels, NULL,
                                         rig_vector(graph, "losses", ABELE_FLOAT, SIDE), deltas);
    const abele_tensor *after = add_map(graph, "after", deltas, &steps);
    assert_ok(
        abele_graph_add_host_read(graph, "after", abele_tensor_slice(abele_tensor_flatten(after), 0, 1, 2)));
    abele_engine *engine = rig_engine(graph, steps);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "label 1024");
    assert_holds(engine, "after", 0);
    abele_engine_destroy(engine);
}

/* The branches cut the program into three stretches. */
static void other_replicas_stop_before_or_after_the_stretch(void **state)
{
    abele_graph *graph = rig_graph(3);
    const abele_tensor *x = rig_vector(graph, "x", ABELE_INT32, 1),
                       *y = rig_vector(graph, "y", ABELE_INT32, 1);
    abele_program *branch = abele_program_if(y, rig_mark(y, 1), RIG_NOTHING);
    abele_engine *engine =
        rig_engine(graph, RIG_SEQUENCE(set_to(x, 1), abele_program_retain(branch), set_to(x, 2), gate(graph),
                                       set_to(x, 3), branch, set_to(x, 4)));
    rig_write(engine, "open", 1, 0, 1);
    assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "gate");
    assert_holds(engine, "x", 3, 2, 1);
    abele_engine_destroy(engine);
}

/* A product of ones and a map that reads it, on either side of a gate. The host reads the map's result. */
static abele_engine *load_gated_layer(bool shows_product, const char **listing)
{
    abele_graph *graph = rig_graph(1);
    const abele_tensor *ones = abele_graph_add_variable(graph, "ones", ABELE_FLOAT, ABELE_DIMS(64, 64));
    assert_ok(abele_graph_map(graph, ones, 0) && abele_graph_set_initial(graph, ones, ABELE_SCALAR(1)));
    abele_program *steps = RIG_NOTHING;
    const abele_tensor *product = abele_op_matmul(graph, "product", ABELE_FLOAT, ones, ones, &steps);
    steps = abele_program_append(steps, gate(graph));
    assert_ok(abele_graph_add_host_read(graph, "sum", add_map(graph, "sum", product, &steps)));
    assert_ok(!shows_product || abele_graph_add_host_read(graph, "product", product));
    const abele_settings settings = {sizeof settings, 1,
                                     .options = &(abele_option){"abele.printAfter", "tail"}};
    rig_capture_stderr();
    abele_engine *engine = rig_engine_with(graph, &settings, 1, &steps);
    *listing = rig_captured_stderr();
    return engine;
}

static float last_of(abele_engine *engine, const char *name)
{
    float values[64 * 64];
    assert_ok(abele_engine_read(engine, name, values, sizeof values));
    return values[AB_COUNT_OF(values) - 1];
}

static void only_work_that_nothing_can_see_crosses_a_step_that_may_fail(void **state)
{
    for (int shows_product = 0; shows_product < 2; shows_product++) {
        const char *listing;
        abele_engine *engine = load_gated_layer(shows_product, &listing);
        assert_says(listing, "; may fail");
        assert_int_equal(strstr(listing, ": cells") == NULL, shows_product);
        assert_fails(abele_engine_run(engine, 0), ABELE_ERROR_RUNTIME, "gate");
        assert_true(last_of(engine, "sum") == 0 && (!shows_product || last_of(engine, "product") == 64));
        rig_write(engine, "open", 1);
        assert_ok(abele_engine_run(engine, 0));
        assert_true(last_of(engine, "sum") == 65);
        abele_engine_destroy(engine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_is_printed_after_the_named_passes),
        cmocka_unit_test(passes_can_be_skipped),
        cmocka_unit_test(the_environment_overrides_the_options),
        cmocka_unit_test(an_unknown_pass_is_refused_with_the_known_ones),
        cmocka_unit_test(each_fused_step_has_host_time_of_its_own),
        cmocka_unit_test(a_write_before_a_failure_is_kept),
        cmocka_unit_test(a_write_before_a_missing_row_is_kept),
        cmocka_unit_test(a_write_after_a_failure_is_not_begun),
        cmocka_unit_test(no_slab_after_a_failing_loss_is_begun),
        cmocka_unit_test(other_replicas_stop_before_or_after_the_stretch),
        cmocka_unit_test(only_work_that_nothing_can_see_crosses_a_step_that_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
