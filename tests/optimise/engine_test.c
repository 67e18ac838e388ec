/* What users see of the optimiser: its two options, and their own steps in the profile. */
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_program_is_printed_after_the_named_passes),
        cmocka_unit_test(passes_can_be_skipped),
        cmocka_unit_test(the_environment_overrides_the_options),
        cmocka_unit_test(an_unknown_pass_is_refused_with_the_known_ones),
        cmocka_unit_test(each_fused_step_has_host_time_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
