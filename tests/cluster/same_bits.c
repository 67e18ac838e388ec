/* Run under `abele launch`, on any number of ranks. Results must have the bits of the reference interpreter,
 * or of a host back end that each rank runs all by itself. */
#include "support/random_program.h"

#include "cluster/cluster.h"
#include "cluster/world.h"
#include "host/host.h"
#include "runtime/flow.h"

typedef struct machine {
    size_t ipus, replicas; /* the IPUs are those of one replica */
} machine;

/* Each has an IPU for every rank. Between them they divide evenly and unevenly, by replica, by IPU and by
 * both. */
static machine machine_for(uint64_t seed)
{
    static const machine machines[] = {{4, 1}, {12, 1}, {6, 1}, {2, 2}, {4, 1},
                                       {3, 3}, {1, 5},  {6, 2}, {2, 3}};
    return machines[seed % AB_COUNT_OF(machines)];
}

static const char *name_of(size_t read)
{
    static char name[2];
    name[0] = (char)('0' + read);
    return name;
}

static abele_engine *engine_of(abele_executable *executable, const char *threads)
{
    const abele_option options[] = {{"abele.threads", threads}, {"abele.specialise", "false"}};
    abele_engine *engine = abele_engine_create(
        abele_executable_retain(executable),
        &(abele_settings){.struct_size = sizeof(abele_settings), .option_count = 2, .options = options});
    assert_ok(engine);
    return engine;
}

static void check_seed(uint64_t seed, bool compiled)
{
    const machine on = machine_for(seed);
    random_program program;
    random_program_create_on(&program, seed, compiled, on.ipus, on.replicas);
    abele_engine *engine = engine_of(program.executable, seed % 5 ? "1" : "2");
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
    for (uint64_t seed = 0; seed < seed_count(72); seed++)
        check_seed(seed, false);
    assert_true(ab_cluster_ranks() == 1 || ab_world_get()->sent.bytes > 0);
}

static void codelets_that_have_globals_and_write_their_inputs(void **state)
{
    for (uint64_t seed = 2000; seed < 2000 + seed_count(24); seed++)
        check_seed(seed, true);
}

/* ---- Against one process ---- */

typedef struct trial {
    view_maker maker;
    size_t tiles, reads;
    abele_program *steps;
} trial;

static size_t below(trial *self, size_t limit)
{
    return random_below(&self->maker.random, limit);
}

static trial trial_on(uint64_t seed, machine on)
{
    return (trial){view_maker_create_on(seed, 2, on.ipus, on.replicas), 2 * on.ipus, 0,
                   abele_program_sequence(0, NULL)};
}

static void keep(trial *self, const abele_tensor *result)
{
    assert_ok(abele_graph_add_host_read(self->maker.graph, name_of(self->reads++), result));
}

/* It is cut along a random dimension, and the host gives each replica other values. */
static listed_view add_input(trial *self, abele_type type, size_t rank, const size_t *shape)
{
    const listed_view whole = listed_variable(&self->maker, type, rank, shape, NULL);
    const size_t dim = below(self, rank), extent = shape[dim], turn = below(self, self->tiles);
    for (size_t tile = 0; tile < self->tiles; tile++)
        assert_ok(abele_graph_map(self->maker.graph,
                                  abele_tensor_slice(whole.tensor, dim, extent * tile / self->tiles,
                                                     extent * (tile + 1) / self->tiles),
                                  (tile + turn) % self->tiles));
    assert_ok(abele_graph_add_host_write(self->maker.graph, name_of(self->reads), whole.tensor));
    keep(self, whole.tensor);
    return whole;
}

static void write_inputs(trial *self, abele_engine *engine, ab_backend *alone)
{
    const abele_executable *executable = abele_engine_executable(engine);
    for (size_t w = 0; w < executable->host_writes.count; w++) {
        const ab_host_handle *handle = &executable->host_writes.items[w];
        const size_t size = abele_type_size(handle->view.type),
                     count = executable->replica_count * handle->view.count;
        const bool is_real = handle->view.type == ABELE_FLOAT || handle->view.type == ABELE_HALF;
        char *data = ab_alloc(count, size);
        for (size_t i = 0; i < count; i++) {
            const uint64_t bits = random_bits(&self->maker.random);
            memcpy(data + i * size, &bits, size);
            assert_ok(!is_real || abele_type_convert(handle->view.type, data + i * size, ABELE_DOUBLE,
                                                     &(double){(double)(bits >> 40) / (1 << 22) - 2}, 1));
        }
        assert_ok(abele_engine_write(engine, handle->name, data, count * size));
        ab_access *access = alone->plan_access(alone, &handle->view);
        for (size_t replica = 0; replica < executable->replica_count; replica++)
            alone->write(alone, NULL, access, replica, data + replica * handle->view.count * size);
        free(data);
    }
}

static void compare_outputs(abele_engine *engine, ab_backend *alone)
{
    const abele_executable *executable = abele_engine_executable(engine);
    for (size_t r = 0; r < executable->host_reads.count; r++) {
        const ab_host_handle *handle = &executable->host_reads.items[r];
        const size_t bytes = ab_view_bytes(&handle->view), replicas = executable->replica_count;
        char *found = ab_alloc(replicas, bytes), *expected = ab_alloc(replicas, bytes);
        ab_access *access = alone->plan_access(alone, &handle->view);
        for (size_t replica = 0; replica < replicas; replica++)
            alone->read(alone, NULL, access, replica, expected + replica * bytes);
        assert_ok(abele_engine_read(engine, handle->name, found, replicas * bytes));
        assert_memory_equal(found, expected, replicas * bytes);
        free(found);
        free(expected);
    }
}

/* Ends the trial, and returns the bytes that this rank sent in exchanges. */
static uint64_t compare_with_one_process(trial *self)
{
    abele_executable *executable = abele_compile(self->maker.graph, 1, &self->steps, NULL);
    abele_engine *engine = engine_of(executable, "1");
    ab_backend *alone = ab_host_create(executable, &(ab_backend_options){.threads = 1});
    ab_host_io *io = ab_host_io_create(executable, true);
    ab_flow *flow = ab_flow_create(executable, alone, io);
    assert_ok(flow && alone->prepare(alone) && alone->reset(alone));

    const uint64_t before = ab_world_get()->sent.bytes;
    write_inputs(self, engine, alone);
    assert_ok(abele_engine_run(engine, 0) && ab_flow_run(flow, 0));
    compare_outputs(engine, alone);

    ab_flow_destroy(flow);
    ab_host_io_destroy(io);
    alone->destroy(alone);
    abele_engine_destroy(engine);
    abele_executable_release(executable);
    view_maker_free(&self->maker);
    return ab_world_get()->sent.bytes - before;
}

static void add(trial *self, abele_program *step)
{
    assert_ok(abele_program_add(&self->steps, step));
}

static void pointwise_kernels_on_any_views(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(45); seed++) {
        trial self = trial_on(seed, machine_for(seed));
        const size_t shape[] = {1 + below(&self, 30), 1 + below(&self, 9), 1 + below(&self, 30)};
        for (int v = 0; v < 3; v++)
            add_input(&self, ABELE_FLOAT, 3, shape);
        for (int step = 0; step < 4; step++) {
            const listed_view to =
                random_view(&self.maker, self.maker.variables.items[below(&self, 3)], seed % 4);
            if (lists_an_element_twice(&self.maker, to))
                continue;
            const abele_tensor *from = abele_tensor_reshape(
                random_view_of(&self.maker, ABELE_FLOAT, to.count).tensor, to.rank, to.shape);
            add(&self, step == 2
                           ? abele_op_fill(to.tensor, ABELE_SCALAR(0.25))
                           : abele_op_assign(to.tensor, ABELE_APPLY(ADD, ABELE_TENSOR(to.tensor),
                                                                    ABELE_APPLY(SIN, ABELE_TENSOR(from)))));
        }
        compare_with_one_process(&self);
    }
}

static void pointwise_kernels_stay_where_their_data_is(void **state)
{
    for (uint64_t seed = 0; seed < 6; seed++) {
        trial self = trial_on(seed, (machine){4, 1});
        const abele_tensor *x = add_input(&self, ABELE_FLOAT, ABELE_DIMS(640, 700)).tensor;
        keep(&self, abele_op_map(self.maker.graph, "y", ABELE_APPLY(EXP, ABELE_TENSOR(x)), &self.steps));
        assert_int_equal(compare_with_one_process(&self), 0);
    }
}

static void other_operators(void **state)
{
    for (uint64_t seed = 0; seed < 9; seed++) {
        trial self = trial_on(seed, machine_for(seed));
        abele_graph *graph = self.maker.graph;
        const abele_tensor *a = add_input(&self, ABELE_FLOAT, ABELE_DIMS(40, 70)).tensor,
                           *b = add_input(&self, ABELE_FLOAT, ABELE_DIMS(70, 30)).tensor,
                           *words = add_input(&self, ABELE_UINT32, ABELE_DIMS(2)).tensor;
        const abele_tensor *product = abele_op_matmul(graph, "product", ABELE_FLOAT, a, b, &self.steps);
        keep(&self,
             abele_op_reduce(graph, "sums", ABELE_FLOAT, product,
                             (abele_reduce){ABELE_REDUCE_ADD, .dim_count = ABELE_DIMS(0)}, &self.steps));
        add(&self, abele_op_set_seed(graph, (abele_seed){words, 3}));
        for (int draw = 0; draw < 2; draw++)
            keep(&self,
                 abele_op_random(graph, "noise", ABELE_FLOAT, a,
                                 (abele_distribution){ABELE_NORMAL, .deviation = 1}, NULL, &self.steps));
        const abele_tensor *index = abele_graph_add_replica_index(graph, "index");
        assert_ok(abele_graph_map(graph, index, self.tiles - 1));
        keep(&self, abele_op_duplicate(graph, "copy", index, ABELE_CLONE_DEFAULT, &self.steps));
        compare_with_one_process(&self);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs),
        cmocka_unit_test(codelets_that_have_globals_and_write_their_inputs),
        cmocka_unit_test(pointwise_kernels_on_any_views),
        cmocka_unit_test(pointwise_kernels_stay_where_their_data_is),
        cmocka_unit_test(other_operators),
        cmocka_unit_test(vertices_that_draw_random_numbers),
        cmocka_unit_test(collectives),
        cmocka_unit_test(replicas_that_take_different_ways),
    };
    return ab_cluster_is_launched() ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
