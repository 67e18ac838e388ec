/* What a graph and its executable keep does not grow with elements, with history or with reuse. */
#include "support/small_graph.h"

#include "graph/graph.h"

#include <abele/binding.h>

static void remapping_leaves_no_history_behind(void **state)
{
    enum { COUNT = 24, TILES = 5 };
    abele_graph *graph = small_graph(TILES);
    const abele_tensor *x = add_ramp(graph, "x", COUNT + 1, 0, 0);
    size_t tiles[COUNT + 1] = {0};
    generator random = {0};
    for (int turn = 0; turn < 2000; turn++) {
        const size_t begin = random_below(&random, COUNT),
                     end = begin + random_below(&random, COUNT - begin + 1),
                     step = 1 + random_below(&random, 3), tile = random_below(&random, TILES);
        assert_ok(abele_graph_map(
            graph, abele_tensor_subsample(abele_tensor_slice(x, 0, begin, end), 0, step), tile));
        for (size_t i = begin; i < end; i += step)
            tiles[i] = tile;

        abele_span *spans;
        const ptrdiff_t count = abele_graph_mapping(graph, x, &spans, NULL);
        assert_ok(count > 0);
        for (const abele_span *span = spans; span < spans + count; span++)
            for (size_t i = span->begin; i < span->end; i++)
                assert_int_equal(span->group, tiles[i]);
        abele_free(spans);
    }
    assert_in_range(graph->contents->variables.items->mapping.regions.count, 1, 3 * COUNT);
    abele_graph_release(graph);
}

static void sliding_windows_are_a_few_regions(void **state)
{
    enum { WINDOWS = 100000, WIDTH = 4 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_INT32, ABELE_DIMS(WINDOWS + WIDTH, 1));
    const abele_tensor *shifted[WIDTH];
    for (size_t i = 0; i < WIDTH; i++)
        shifted[i] = abele_tensor_slice(x, 0, i, i + WINDOWS);
    const abele_tensor *windows = abele_tensor_concat(1, WIDTH, shifted);
    assert_true(abele_tensor_has_aliases(windows));

    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(windows, &arena);
    ab_regions regions = {0};
    for (size_t b = 0; b < view.block_count; b++)
        ab_regions_add(&regions, &arena, &view.blocks[b], 0);
    assert_int_equal(regions.count, WIDTH);
    free(regions.items);
    ab_arena_free(&arena);
    abele_graph_release(graph);
}

static void cloning_shuffled_columns_costs_nothing_per_element(void **state)
{
    enum { ROWS = 10, COLUMNS = 10000000 };
    abele_graph *graph = small_graph(1);
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_INT32, ABELE_DIMS(ROWS, COLUMNS));
    const abele_tensor *odd = abele_tensor_subsample(abele_tensor_slice(x, 1, 1, COLUMNS), 1, 2);
    const abele_tensor *shuffled =
        abele_tensor_concat(1, ABELE_TENSORS(odd, abele_tensor_subsample(x, 1, 2)));
    const abele_tensor *clone = abele_graph_clone(graph, "clone", ABELE_INT32, shuffled, ABELE_CLONE_DEFAULT);
    assert_true(abele_tensor_equal(
        abele_tensor_slice(clone, 1, COLUMNS / 2, COLUMNS),
        abele_tensor_subsample(
            abele_tensor_reshape(abele_graph_variable(graph, 1), ABELE_DIMS(ROWS, COLUMNS)), 1, 2)));
    assert_in_range(graph->contents->space.arena.total, 1, 64 << 10);
    abele_graph_release(graph);
}

static void interleaved_views_with_gaps_cost_nothing_per_element(void **state)
{
    abele_graph *graph = small_graph(1);
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_INT32, ABELE_DIMS(100000, 3));
    for (size_t dim = 0; dim < 2; dim++) {
        const abele_tensor *columns = abele_tensor_concat(
            dim, ABELE_TENSORS(abele_tensor_slice(x, 1, 2, 3), abele_tensor_slice(x, 1, 0, 1)));
        const abele_tensor *pair[] = {columns,
                                      abele_graph_clone(graph, "y", ABELE_INT32, columns, ABELE_CLONE_SAME)};
        assert_ok(abele_tensor_reorder(2, pair));
        assert_true(abele_tensor_equal(pair[0], abele_tensor_flatten(abele_tensor_subsample(x, 1, 2))));
        assert_true(abele_tensor_is_contiguous(pair[1]));
    }
    assert_in_range(graph->contents->space.arena.total, 1, 64 << 10);
    abele_graph_release(graph);
}

/* Each vertex adds one to the next element, which its neighbour writes, but is given all the rest. */
static void many_readers_of_what_their_set_writes_share_a_snapshot(void **state)
{
    enum { COUNT = 1000, TILES = 4 };
    abele_graph *graph = small_graph(TILES);
    const abele_tensor *x = add_ramp(graph, "x", COUNT, 10, 1), *end = add_ramp(graph, "end", 1, 0, 2);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "shift");
    for (size_t i = 0; i < COUNT; i++)
        add_one(graph, set,
                abele_tensor_concat(0, ABELE_TENSORS(abele_tensor_slice(x, 0, i + 1, COUNT), end)),
                abele_tensor_slice(x, 0, i, i + 1), (COUNT - i) % TILES);
    abele_program *twice = abele_program_repeat(2, abele_program_execute(set));
    abele_executable *executable = abele_compile(graph, 1, &twice, NULL);
    assert_ok(executable);
    size_t elements = 0;
    for (size_t v = 0; v < executable->variables.count; v++)
        elements += executable->variables.items[v].count;
    assert_int_equal(elements, 2 * (COUNT + 1));

    for (int is_modelled = 0; is_modelled < 2; is_modelled++) {
        const abele_option mode = {"abele.mode", is_modelled ? "model" : "fast"};
        const abele_settings settings = {.struct_size = sizeof settings, .option_count = 1, .options = &mode};
        abele_engine *engine = abele_engine_create(abele_executable_retain(executable), &settings);
        int values[COUNT] = {0};
        assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "x", values, sizeof values));
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(values[i], i + 2 < COUNT ? 10 * (i + 2) + 2 : COUNT - i);
        abele_engine_destroy(engine);
    }
    abele_executable_release(executable);
    abele_graph_release(graph);
}

static void a_function_that_is_called_often_is_kept_once(void **state)
{
    enum { STEPS = 1000, CALLS = 1000 };
    abele_graph *graph = small_graph(1);
    abele_program *function = abele_program_sequence(0, NULL), *calls = abele_program_sequence(0, NULL);
    for (int step = 0; step < STEPS; step++)
        function = abele_program_append(function, abele_program_sync(false));
    for (int call = 0; call < CALLS; call++)
        calls = abele_program_append(calls, abele_program_retain(function));
    abele_program_release(function);
    abele_executable *executable = abele_compile(graph, 1, &calls, NULL);
    assert_ok(executable);
    size_t children = 0;
    for (size_t s = 0; s < executable->steps.count; s++)
        children += executable->steps.items[s].child_count;
    assert_int_equal(children, STEPS + CALLS);
    abele_executable_release(executable);
    abele_graph_release(graph);
}

static void a_switch_takes_many_cases_and_each_once(void **state)
{
    enum { CASES = 100000 };
    abele_graph *graph = small_graph(1);
    abele_program *body = abele_program_sync(false);
    abele_program *choice = abele_program_switch(add_ramp(graph, "x", 1, 0, 0), abele_program_retain(body));
    for (int64_t value = 0; value < CASES; value++)
        abele_program_add_case(&choice, 3 * value, abele_program_retain(body));
    abele_program *copy = abele_program_retain(choice);
    assert_ok(abele_program_add_case(&copy, 1, abele_program_retain(body)));
    assert_fails(abele_program_add_case(&copy, 300, abele_program_retain(body)), ABELE_ERROR_PROGRAM,
                 "already has a case for 300");
    abele_program_release(copy);
    const abele_program *const before = choice;
    assert_fails(abele_program_add_case(&choice, 3, abele_program_retain(body)), ABELE_ERROR_PROGRAM,
                 "already");
    assert_fails(abele_program_add_case(&choice, 1, NULL), ABELE_ERROR_ARGUMENT, "null");
    assert_ok(abele_program_add_case(&choice, 1, body) && choice == before);
    abele_program_release(choice);
    abele_graph_release(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(remapping_leaves_no_history_behind),
        cmocka_unit_test(sliding_windows_are_a_few_regions),
        cmocka_unit_test(cloning_shuffled_columns_costs_nothing_per_element),
        cmocka_unit_test(interleaved_views_with_gaps_cost_nothing_per_element),
        cmocka_unit_test(many_readers_of_what_their_set_writes_share_a_snapshot),
        cmocka_unit_test(a_function_that_is_called_often_is_kept_once),
        cmocka_unit_test(a_switch_takes_many_cases_and_each_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
