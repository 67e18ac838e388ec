/* What the compiler refuses, and the meaning that it gives to aliasing. */
#include "support/small_graph.h"

#include "executable/executable.h"

static const abele_tensor *part(const abele_tensor *tensor, size_t begin, size_t end)
{
    return abele_tensor_slice(tensor, 0, begin, end);
}

static bool compiles(abele_graph *graph, abele_compute_set *set)
{
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL);
    abele_executable_release(executable);
    return executable != NULL;
}

static void an_incomplete_graph_is_refused_until_it_is_mended(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *in = abele_graph_add_variable(graph, "in", ABELE_INT32, ABELE_DIMS(3)),
                       *out = add_ramp(graph, "out", 3, 5, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "step");
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AddOne");
    assert_ok(abele_graph_map(graph, part(in, 0, 2), 1));
    assert_fails(compiles(graph, set), ABELE_ERROR_MAPPING, "'in'", "1 of its 3", "element 2");
    assert_ok(abele_graph_map(graph, part(in, 2, 3), 0));
    assert_fails(compiles(graph, set), ABELE_ERROR_MAPPING, "vertex 0 (AddOne)", "'step'");
    assert_ok(abele_graph_map_vertex(graph, vertex, 0) && abele_vertex_connect(vertex, "in", in));
    assert_fails(compiles(graph, set), ABELE_ERROR_CONNECTION, "'out'", "not connected");
    assert_ok(abele_vertex_connect_row(vertex, "out", 1, abele_tensor_index(out, 1)));
    assert_fails(compiles(graph, set), ABELE_ERROR_CONNECTION, "entry 0", "'out'");
    assert_ok(abele_vertex_connect_row(vertex, "out", 0, abele_tensor_index(out, 2)));
    expect_ints(graph, abele_program_execute(set), "out", INTS(0, 1, 1));
    abele_graph_release(graph);
}

static void nothing_compiles_or_runs_until_an_error_is_taken(void **state)
{
    abele_graph *graph = small_graph(1);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    abele_engine *engine =
        abele_engine_create(abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL), NULL);
    assert_null(abele_graph_add_vertex(graph, set, "Missing"));
    assert_false(abele_engine_run(engine, 0));
    assert_fails(compiles(graph, set), ABELE_ERROR_UNKNOWN_VERTEX, "Missing");
    assert_ok(compiles(graph, set) && abele_engine_run(engine, 0));
    abele_engine_destroy(engine);
    abele_graph_release(graph);
}

static void the_cpu_target_needs_no_mapping(void **state)
{
    abele_graph_release(small_graph(1));
    abele_target *target = abele_target_create("cpu", 1);
    abele_graph *graph = abele_graph_create(target);
    const abele_tensor *t = abele_graph_add_variable(graph, "t", ABELE_INT32, ABELE_DIMS(3));
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "AddOne");
    assert_ok(abele_vertex_connect(vertex, "in", part(t, 0, 2)) &&
              abele_vertex_connect(vertex, "out", part(t, 1, 3)) && abele_graph_add_host_read(graph, "t", t));
    expect_ints(graph, abele_program_execute(set), "t", INTS(0, 1, 2));
    abele_graph_release(graph);
    abele_target_destroy(target);
}

static void two_writers_are_both_named(void **state)
{
    abele_graph *graph = small_graph(8);
    const abele_tensor *in = add_ramp(graph, "in", 10, 1, 0), *out = add_ramp(graph, "out", 20, 1, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "step");
    add_one(graph, set, in, abele_tensor_subsample(out, 0, 2), 3);
    add_one(graph, set, in, abele_tensor_subsample(part(out, 1, 20), 0, 4), 4);
    assert_ok(compiles(graph, set));
    add_one(graph, set, in, part(out, 11, 13), 5);
    assert_fails(compiles(graph, set), ABELE_ERROR_WRITE_CONFLICT, "'step'", "element 12 of int {20} 'out'",
                 "vertex 0 (AddOne) on tile 3", "vertex 2 (AddOne) on tile 5");

    add_one(graph, set = abele_graph_add_compute_set(graph, NULL), in,
            abele_tensor_broadcast(part(out, 7, 8), 0, 2), 0);
    assert_fails(compiles(graph, set), ABELE_ERROR_WRITE_CONFLICT, "element 7", "more than once");
    const abele_tensor *constant =
        abele_graph_add_constant(graph, "ones", ABELE_INT32, ABELE_DIMS(2), ABELE_SCALAR(1));
    assert_ok(abele_graph_map(graph, constant, 0));
    add_one(graph, set = abele_graph_add_compute_set(graph, NULL), in, constant, 0);
    assert_fails(compiles(graph, set), ABELE_ERROR_WRITE_CONFLICT, "'ones'", "constant");
    abele_graph_release(graph);
}

static void a_vertex_sees_its_own_writes_only_on_its_own_tile(void **state)
{
    for (size_t tile = 0; tile < 2; tile++) {
        abele_graph *graph = small_graph(2);
        const abele_tensor *t = add_ramp(graph, "t", 4, 10, 0);
        abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
        add_one(graph, set, part(t, 0, 3), part(t, 1, 4), tile);
        expect_ints(graph, abele_program_execute(set), "t", 4,
                    tile == 0 ? (int[]){0, 1, 2, 3} : (int[]){0, 1, 11, 21});
        abele_graph_release(graph);
    }
}

static void a_vertex_sees_the_values_from_before_what_others_write(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *t = add_ramp(graph, "t", 4, 10, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    add_one(graph, set, part(t, 0, 2), part(t, 2, 4), 0);
    add_one(graph, set, part(t, 2, 4), part(t, 0, 2), 0);
    expect_ints(graph, abele_program_execute(set), "t", INTS(21, 31, 1, 11));
    abele_graph_release(graph);
}

static void a_copy_reads_everything_before_it_writes(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *t = add_ramp(graph, "t", 5, 1, 0);
    expect_ints(graph, abele_program_copy(abele_tensor_reverse(t, 0), t), "t", INTS(4, 3, 2, 1, 0));
    expect_ints(graph, abele_program_copy(part(t, 0, 4), part(t, 1, 5)), "t", INTS(0, 0, 1, 2, 3));
    abele_graph_release(graph);
}

static void nothing_is_kept_per_element_or_per_row(void **state)
{
    const size_t columns = 20000, rows = 100000000;
    abele_graph *graph = small_graph(1000);
    const abele_tensor *a = abele_graph_add_variable(graph, "a", ABELE_INT32, ABELE_DIMS(rows * columns));
    const abele_tensor *by_column =
        abele_tensor_transpose(abele_tensor_reshape(a, ABELE_DIMS(rows, columns)));
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    for (size_t c = 0; c < columns; c++) {
        assert_ok(abele_graph_map(graph, abele_tensor_index(by_column, c), c % 1000));
        add_one(graph, set, abele_tensor_index(by_column, (c + 1) % columns),
                abele_tensor_index(by_column, c), c % 1000);
    }
    abele_executable *executable = abele_compile(graph, ABELE_PROGRAMS(abele_program_execute(set)), NULL);
    assert_ok(executable);
    assert_in_range(executable->arena.total, 1, 2000 * columns);
    assert_fails(abele_engine_create(executable, NULL), ABELE_ERROR_MEMORY, "'a'", "8000000000000 bytes");
    abele_graph_release(graph);
}

static bool estimate_by_size(void *calls, const abele_vertex *vertex, abele_estimate *estimate)
{
    estimate->cycles = 7 * (uint64_t)abele_vertex_size(vertex, "out");
    return ++*(int *)calls;
}

static bool note_progress(void *last, size_t done, size_t total)
{
    assert_in_range(done, *(size_t *)last, total);
    *(size_t *)last = done == total ? SIZE_MAX : done;
    return true;
}

static void estimators_and_progress_are_called(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *t = add_ramp(graph, "t", 5, 1, 0);
    abele_compute_set *set = abele_graph_add_compute_set(graph, NULL);
    add_one(graph, set, part(t, 0, 3), part(t, 0, 3), 0);
    int calls = 0;
    assert_ok(abele_vertex_set_estimate(add_one(graph, set, part(t, 3, 5), part(t, 3, 5), 0),
                                        (abele_estimate){.cycles = 99}) &&
              abele_graph_set_estimator(graph, "AddOne", (abele_estimator){estimate_by_size, NULL, &calls}));

    size_t last = 0;
    const abele_settings settings = {
        .struct_size = sizeof settings, .progress = note_progress, .context = &last};
    abele_executable *executable = abele_compile(
        graph, ABELE_PROGRAMS(abele_program_execute(set), abele_program_execute(set)), &settings);
    assert_ok(executable);
    const ab_vertex *vertices = executable->sets.items[0].vertices;
    assert_true(calls == 1 && vertices[0].estimate.cycles == 21 && vertices[1].estimate.cycles == 99 &&
                last == SIZE_MAX);
    abele_executable_release(executable);
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_incomplete_graph_is_refused_until_it_is_mended),
        cmocka_unit_test(nothing_compiles_or_runs_until_an_error_is_taken),
        cmocka_unit_test(the_cpu_target_needs_no_mapping),
        cmocka_unit_test(two_writers_are_both_named),
        cmocka_unit_test(a_vertex_sees_its_own_writes_only_on_its_own_tile),
        cmocka_unit_test(a_vertex_sees_the_values_from_before_what_others_write),
        cmocka_unit_test(a_copy_reads_everything_before_it_writes),
        cmocka_unit_test(nothing_is_kept_per_element_or_per_row),
        cmocka_unit_test(estimators_and_progress_are_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
