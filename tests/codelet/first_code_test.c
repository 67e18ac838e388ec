/* Files of the first release whose sources clang refuses run the code that they hold.
 *
 * That release's popc made the fixture, with ABELE_CODELET_FLAGS="-march=x86-64 -g0 -s". Its type Lane binds
 * a reference to a lane of a float2, and sets `out` to 41 + 100 * its tile + 1000 * the runs on that tile. */
#include "support/small_graph.h"

#include "codelet/building/package.h"
#include "codelet/toolchain/programs.h"

/* The fixture, as if it came from another machine. */
static scratch_path made_on(ab_digest machine)
{
    const scratch_path path = scratch_file("lane.gp");
    ab_module *module = ab_package_read(SOURCE_DIR "/tests/fixtures/lane-1.gp");
    assert_ok(module);
    if (module) {
        module->linked.machine = machine;
        assert_ok(ab_package_write(path.text, module));
    }
    ab_module_release(module);
    return path;
}

static void the_stored_code_runs_on_its_own_machine(void **state)
{
#ifndef __x86_64__
    skip();
#endif
    const scratch_path package = made_on(ab_first_machine_digest()), saved = scratch_file("lane.exe");
    abele_graph *graph = small_graph(2);
    assert_ok(abele_graph_add_codelets(graph, NULL, ABELE_PATHS(package.text)));
    const abele_tensor *results = add_ramp(graph, "results", 3, 0, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "all");
    for (size_t i = 0; i < 3; i++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Lane");
        assert_ok(abele_vertex_connect(vertex, "out", abele_tensor_index(results, i)) &&
                  abele_graph_map_vertex(graph, vertex, i % 2));
    }
    const int expected[] = {1041, 1141, 2041};
    expect_ints(graph, abele_program_execute(set), "results", 3, expected);

    abele_program *program = abele_program_execute(set);
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_ok(abele_executable_save(executable, saved.text));
    abele_executable_release(executable);
    abele_graph_release(graph);
    abele_engine *engine = abele_engine_create(abele_executable_load(saved.text), NULL);
    int found[3] = {0};
    assert_ok(engine && abele_engine_run(engine, 0) &&
              abele_engine_read(engine, "results", found, sizeof found));
    assert_memory_equal(found, expected, sizeof found);
    abele_engine_destroy(engine);
}

static void another_machine_gets_the_compilers_error(void **state)
{
    const scratch_path package = made_on((ab_digest){.low = 1});
    abele_graph *graph = small_graph(1);
    assert_fails(abele_graph_add_codelets(graph, NULL, ABELE_PATHS(package.text)), ABELE_ERROR_CODELET,
                 "must be built again", "lane.cpp:9:");
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_code_runs_on_its_own_machine),
        cmocka_unit_test(another_machine_gets_the_compilers_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
