/* Run under `abele launch`, on two ranks or more. Results must have the bits of the reference interpreter,
 * or of a host back end that runs the whole executable. */
#include "trial.h"

#include "support/random_program.h"

#include "cluster/cluster.h"
#include "cluster/world.h"

#include <abele/float_mode.h>

static void check_seed(uint64_t seed, bool compiled)
{
    const machine on = machine_for(seed);
    random_program program;
    random_program_create_on(&program, seed, compiled, on.ipus, on.replicas);
    pretend_exchanges_are_dear(seed % 4);
    abele_engine *engine = engine_of(program.executable, seed % 5 ? "1" : "2", false);
    stop_pretending();
    assert_ok(seed % 7 || (abele_engine_run(engine, 0) && abele_engine_reset(engine)));

    char *data = ab_alloc(on.replicas * program.maker.element_count, sizeof(uint64_t));
    for (int run = 0; run < 2; run++) {
        random_program_interpret(&program);
        assert_ok(abele_engine_run(engine, 0));
    }
    for (size_t v = 0; v < program.maker.variables.count; v++) {
        const size_t bytes = (size_t)abele_engine_bytes(engine, name_of(v), false);
        assert_ok(abele_engine_read(engine, name_of(v), data, bytes));
        for (size_t replica = 0; replica < on.replicas; replica++)
            random_program_expect(&program, v, data + replica * bytes / on.replicas);
    }
    free(data);
    abele_engine_destroy(engine);
    random_program_free(&program);
}

static void random_programs(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(54); seed++)
        check_seed(seed, false);
    assert_true(ab_cluster_rank() != 0 || ab_world_sent().bytes > 0);
}

static void codelets_that_have_globals_and_write_their_inputs(void **state)
{
    for (uint64_t seed = 2000; seed < 2000 + seed_count(9); seed++)
        check_seed(seed, true);
}

/* With streams, several programs, and few tensors that the host can see, so there is much to optimise. */
static void random_programs_of_operators(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(60); seed++) {
        random_program program;
        random_program_create_with_operators(&program, seed);
        if (seed % 3 == 1)
            pretend_exchanges_are_free();
        else
            pretend_exchanges_are_dear(seed % 3);
        compare_executable(program.executable, seed, false, seed % 3 == 1 ? 4 : 0);
        random_program_free(&program);
    }
    stop_pretending();
    assert_int_equal(failed_runs, 0);
}

/* Where another replica stops is open, so those are left out. */
static void what_a_failed_run_leaves(void **state)
{
    pretend_exchanges_are_free();
    for (uint64_t seed = 0; seed < seed_count(40); seed++) {
        random_program program;
        random_program_create_with_failures(&program, seed);
        if (program.executable->replica_count == 1)
            compare_executable(program.executable, seed, false, 6);
        random_program_free(&program);
    }
    stop_pretending();
    assert_true(failed_runs > 0);
}

/* Only rank 0 has the step's data. The first is refused by the flow, and the second by a kernel. */
static void all_ranks_stop_at_a_step_that_fails(void **state)
{
    enum { COUNT = 24, ROWS = 4 };
    for (int is_kernel = 0; is_kernel < 2; is_kernel++) {
        trial self = trial_on(1, (machine){12, 1});
        abele_graph *graph = self.maker.graph;
        const abele_tensor *x = add_rows(&self, ABELE_DIMS(COUNT)),
                           *table =
                               abele_graph_add_variable(graph, "table", ABELE_FLOAT, ABELE_DIMS(ROWS, 1)),
                           *row = abele_graph_add_variable(graph, "row", ABELE_FLOAT, ABELE_DIMS(1, 1)),
                           *index = abele_graph_add_variable(graph, "index", ABELE_UINT32, ABELE_DIMS(1));
        assert_ok(abele_graph_map(graph, table, 0) && abele_graph_map(graph, row, 0) &&
                  abele_graph_map(graph, index, 0) &&
                  abele_graph_set_initial(graph, index, ABELE_SCALAR(ROWS)));
        const abele_slicing slicing = {1, (const size_t[]){0}, .rule.bad = ABELE_OFFSET_FAILS};
        add(&self, abele_op_fill(x, ABELE_SCALAR(1)));
        add(&self, is_kernel
                       ? abele_op_slice_into(row, table, index, &slicing)
                       : abele_program_load_rows(
                             abele_graph_add_remote_buffer(graph, "rows", ABELE_FLOAT, 1, ROWS), index, row));
        add(&self, abele_op_fill(x, ABELE_SCALAR(2)));
        abele_executable *executable = abele_compile(graph, 1, &self.steps, NULL);
        abele_engine *engine = engine_of(executable, "1", false);
        assert_false(abele_engine_run(engine, 0));
        assert_true(abele_error_take(NULL));
        float found[COUNT];
        assert_ok(abele_engine_read(engine, name_of(0), found, sizeof found));
        for (size_t i = 0; i < COUNT; i++)
            assert_true(found[i] == 1);
        abele_engine_destroy(engine);
        abele_executable_release(executable);
        view_maker_free(&self.maker);
    }
}

static void vertices_that_draw_random_numbers(void **state)
{
    static const char source[] = "#include <poplar/Vertex.hpp>\n"
                                 "struct Draw : poplar::Vertex {\n"
                                 "  poplar::Input<unsigned> in; poplar::Output<unsigned> out;\n"
                                 "  bool compute() { *out = *in + __builtin_ipu_urand32(); return true; }\n"
                                 "};\n";
    trial self = trial_on(1, (machine){4, 1});
    abele_graph *graph = self.maker.graph;
    assert_ok(abele_graph_add_codelet_text(graph, NULL, "draw.cpp", source));
    const abele_tensor *in = add_input(&self, ABELE_UINT32, ABELE_DIMS(64)).tensor,
                       *out = add_input(&self, ABELE_UINT32, ABELE_DIMS(64)).tensor;
    add(&self, abele_op_set_seed(graph, (abele_seed){abele_tensor_slice(in, 0, 0, 2), 0}));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "draw");
    for (size_t i = 0; i < 64; i++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Draw");
        assert_ok(abele_vertex_connect(vertex, "in", abele_tensor_index(in, below(&self, 64))) &&
                  abele_vertex_connect(vertex, "out", abele_tensor_index(out, i)) &&
                  abele_graph_map_vertex(graph, vertex, below(&self, self.tiles)));
    }
    add(&self, abele_program_repeat(3, abele_program_sequence(ABELE_PROGRAMS(abele_program_execute(set),
                                                                             abele_program_copy(out, in)))));
    compare_with_one_process(&self);
}

static void stochastic_rounding(void **state)
{
    trial self = trial_on(1, (machine){4, 1});
    abele_graph *graph = self.maker.graph;
    const abele_tensor *rows = add_rows(&self, ABELE_DIMS(256, 256));
    add(&self, abele_program_change_float_mode(0, ABELE_ROUND_STOCHASTICALLY | ABELE_TRAP_DIVISION));
    const abele_tensor *halves =
        abele_op_map(graph, NULL, ABELE_CAST(ABELE_HALF, ABELE_TENSOR(rows)), &self.steps);
    add(&self, abele_program_repeat(3, abele_op_scaled_add(halves, NULL, true, halves, ABELE_NUMBER(1e-4))));
    keep(&self, halves);
    keep(&self, abele_op_matmul(graph, NULL, ABELE_HALF, halves, halves, &self.steps));
    compare_with_one_process(&self);
}

static void saturation(void **state)
{
    for (size_t replicas = 1; replicas <= 4; replicas *= 4) {
        trial self = trial_on(1, (machine){4 / replicas, replicas});
        abele_graph *graph = self.maker.graph;
        assert_ok(abele_graph_saturate_halves(graph));
        const abele_expr *large =
            ABELE_APPLY(MULTIPLY, ABELE_TENSOR(add_rows(&self, ABELE_DIMS(256, 256))), ABELE_NUMBER(1e6));
        const abele_tensor *halves = abele_op_map(graph, NULL, ABELE_CAST(ABELE_HALF, large), &self.steps);
        keep(&self, abele_op_matmul(graph, NULL, ABELE_HALF, halves, halves, &self.steps));
        const abele_collective sum = {ABELE_ALL_REDUCE, .reduction = ABELE_REDUCE_ADD};
        keep(&self, abele_op_collective(graph, NULL, sum, halves, &self.steps));
        compare_with_one_process(&self);
    }
}

static void collectives(void **state)
{
    static const abele_type types[] = {ABELE_FLOAT, ABELE_INT32, ABELE_HALF, ABELE_UINT64, ABELE_INT8};
    static const abele_reduction reductions[] = {ABELE_REDUCE_ADD, ABELE_REDUCE_MEAN, ABELE_REDUCE_MIN,
                                                 ABELE_REDUCE_MAX, ABELE_REDUCE_SQUARE_ADD};
    static const struct {
        machine on;
        size_t members, stride;
    } groups[] = {{{1, 6}, 6, 1}, {{1, 6}, 3, 2}, {{1, 8}, 2, 1}, {{2, 2}, 2, 1}};
    for (uint64_t seed = 0; seed < AB_COUNT_OF(types) * AB_COUNT_OF(groups); seed++) {
        const size_t g = seed % AB_COUNT_OF(groups), members = groups[g].members;
        const abele_type type = types[seed / AB_COUNT_OF(groups)];
        trial self = trial_on(seed, groups[g].on);
        const abele_tensor *parts = add_input(&self, type, ABELE_DIMS(members, 1 + below(&self, 9))).tensor,
                           *ragged = add_input(&self, type, ABELE_DIMS(1 + below(&self, seed % 3 ? 900 : 5)))
                                         .tensor;
        abele_collective how = {.members = members, .stride = groups[g].stride};
        for (how.kind = ABELE_ALL_REDUCE; how.kind <= ABELE_ALL_TO_ALL; how.kind++)
            for (size_t r = 0; r < (how.kind == ABELE_ALL_REDUCE ? AB_COUNT_OF(reductions) : 1); r++) {
                how.reduction = reductions[r];
                keep(&self, abele_op_collective(self.maker.graph, NULL, how,
                                                how.kind == ABELE_ALL_TO_ALL ? parts : ragged, &self.steps));
            }
        compare_with_one_process(&self);
    }
}

/* Each replica counts up to its own limit, on another rank than the one that has the predicate. */
static void replicas_that_take_different_ways(void **state)
{
    for (uint64_t seed = 0; seed < 9; seed++) {
        trial self = trial_on(seed, machine_for(seed));
        abele_graph *graph = self.maker.graph;
        const abele_tensor *counts = add_input(&self, ABELE_UINT32, ABELE_DIMS(self.tiles)).tensor,
                           *goes_on = abele_graph_add_variable(graph, "goes on", ABELE_BOOL, 0, NULL);
        assert_ok(abele_graph_map(graph, goes_on, 0));
        const abele_expr *low_bits =
            ABELE_APPLY(BIT_AND, ABELE_TENSOR(abele_tensor_index(counts, self.tiles / 2)), ABELE_NUMBER(7));
        add(&self,
            abele_program_while(
                abele_op_assign(goes_on, ABELE_APPLY(NOT_EQUAL, low_bits, ABELE_NUMBER(0))), goes_on, true,
                abele_op_assign(counts, ABELE_APPLY(ADD, ABELE_TENSOR(counts), ABELE_NUMBER(1)))));
        compare_with_one_process(&self);
    }
}

/* Each replica stores to and loads from rows of its own choice. */
static void remote_buffers(void **state)
{
    enum { ROWS = 8, WIDTH = 5 };
    for (uint64_t seed = 0; seed < 9; seed++) {
        trial self = trial_on(seed, machine_for(seed));
        abele_graph *graph = self.maker.graph;
        const abele_remote_buffer *buffer =
            abele_graph_add_remote_buffer(graph, "rows", ABELE_FLOAT, WIDTH, ROWS);
        const abele_tensor *all = add_input(&self, ABELE_FLOAT, ABELE_DIMS(ROWS, WIDTH)).tensor,
                           *some = add_input(&self, ABELE_FLOAT, ABELE_DIMS(3, WIDTH)).tensor,
                           *rows = add_input(&self, ABELE_UINT32, ABELE_DIMS(3)).tensor;
        add(&self, abele_op_assign(rows, ABELE_APPLY(BIT_AND, ABELE_TENSOR(rows), ABELE_NUMBER(ROWS - 1))));
        add(&self, abele_program_store_rows(all, buffer, abele_tensor_slice(rows, 0, 0, 0)));
        add(&self, abele_program_store_rows(abele_tensor_slice(some, 0, 0, 1), buffer,
                                            abele_tensor_slice(rows, 0, 2, 3)));
        add(&self, abele_program_load_rows(buffer, rows, some));
        compare_with_one_process(&self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs),
        cmocka_unit_test(codelets_that_have_globals_and_write_their_inputs),
        cmocka_unit_test(random_programs_of_operators),
        cmocka_unit_test(what_a_failed_run_leaves),
        cmocka_unit_test(all_ranks_stop_at_a_step_that_fails),
        cmocka_unit_test(vertices_that_draw_random_numbers),
        cmocka_unit_test(stochastic_rounding),
        cmocka_unit_test(saturation),
        cmocka_unit_test(collectives),
        cmocka_unit_test(replicas_that_take_different_ways),
        cmocka_unit_test(remote_buffers),
        cmocka_unit_test(pointwise_kernels_on_any_views),
        cmocka_unit_test(pointwise_kernels_stay_where_their_data_is),
        cmocka_unit_test(kernels_cut_into_boxes),
        cmocka_unit_test(large_kernels_run_where_their_data_is),
        cmocka_unit_test(unchanged_operands_are_not_sent_again),
        cmocka_unit_test(loops_with_deep_halos),
        cmocka_unit_test(loops_that_cannot_be_deepened),
        cmocka_unit_test(a_large_loop_is_deepened_and_optimised),
    };
    return ab_cluster_has_ranks() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
