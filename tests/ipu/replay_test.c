/* Replay gives the bits of the reference and of the host back end, and owes them to the plan. */
#include "ipu/model_rig.h"
#include "ipu/replay.h"
#include "runtime/flow.h"
#include "support/random_program.h"

static void check_random_program(uint64_t seed, bool compiled)
{
    random_program program;
    random_program_create(&program, seed, compiled);
    abele_engine *engines[] = {engine_in("model", abele_executable_retain(program.executable)),
                               engine_in("fast", abele_executable_retain(program.executable))};
    assert_ok(seed % 4 || (abele_engine_run(engines[0], 0) && abele_engine_reset(engines[0])));
    uint64_t *data = AB_NEW(uint64_t, program.maker.element_count);
    for (int run = 0; run < 2; run++) {
        random_program_interpret(&program);
        for (size_t e = 0; e < AB_COUNT_OF(engines); e++) {
            assert_ok(abele_engine_run(engines[e], 0));
            for (size_t v = 0; v < program.maker.variables.count; v++) {
                assert_ok(
                    abele_engine_read(engines[e], (char[]){(char)('0' + v), 0}, data, ABELE_UNKNOWN_SIZE));
                random_program_expect(&program, v, data);
            }
        }
    }
    free(data);
    abele_engine_destroy(engines[0]);
    abele_engine_destroy(engines[1]);
    random_program_free(&program);
}

static void random_programs_agree(void **state)
{
    for (uint64_t seed = 0; seed < seed_count(150); seed++)
        check_random_program(seed, false);
}

static void so_do_codelets_with_globals_and_written_inputs(void **state)
{
    for (uint64_t seed = 2000; seed < 2000 + seed_count(30); seed++)
        check_random_program(seed, true);
}

/* ---- Programs whose variables come and go ---- */

enum { TILES = 3, VARIABLES = 24, LENGTH = 12, PROGRAMS = 2 };

typedef struct churn {
    generator random;
    abele_graph *graph;
    const abele_tensor *variables[VARIABLES]; /* the host sees the first */
    const abele_tensor *flags;                /* false, then true */
    abele_program *function;
} churn;

static const abele_tensor *half_of(const abele_tensor *vector, size_t half)
{
    return abele_tensor_slice(vector, 0, half * LENGTH / 2, (half + 1) * LENGTH / 2);
}

/* `defined` has a bit for each variable that has been written on every way here. Others are seldom read, or
 * all would be always live. */
static const abele_tensor *pick(churn *self, uint32_t defined)
{
    size_t v = random_below(&self->random, VARIABLES);
    while (!(defined >> v & 1) && random_below(&self->random, 200))
        v = random_below(&self->random, VARIABLES);
    return self->variables[v];
}

static abele_program *churn_steps(churn *self, uint32_t *defined, size_t depth);

static abele_program *churn_control(churn *self, uint32_t *defined, size_t depth)
{
    uint32_t then = *defined, otherwise = *defined;
    const abele_tensor *flag = abele_tensor_index(self->flags, random_below(&self->random, 2));
    const size_t kind = random_below(&self->random, 4);
    abele_program *first = churn_steps(self, kind < 2 ? &then : defined, depth);
    if (kind < 2)
        return abele_program_if(flag, first, churn_steps(self, &otherwise, depth));
    if (kind == 2)
        return abele_program_repeat(3, first);

    /* The body runs twice, as a row of flags shifts along. */
    const abele_tensor *row = vector_on(self->graph, "row", ABELE_INT32, 3, 0),
                       *no = abele_tensor_slice(self->flags, 0, 0, 1),
                       *yes = abele_tensor_slice(self->flags, 0, 1, 2);
    then = *defined;
    abele_program *shift =
        abele_program_copy(abele_tensor_slice(row, 0, 1, 3), abele_tensor_slice(row, 0, 0, 2));
    return SEQUENCE(
        abele_program_copy(abele_tensor_concat(0, 3, (const abele_tensor *[]){yes, yes, no}), row),
        abele_program_while(first, abele_tensor_index(row, 0), true,
                            SEQUENCE(churn_steps(self, &then, depth), shift)));
}

static abele_program *churn_step(churn *self, uint32_t *defined, size_t depth)
{
    const size_t kind = random_below(&self->random, 12), target = random_below(&self->random, VARIABLES);
    const abele_tensor *from = pick(self, *defined), *to = self->variables[target];
    if (kind < 2 && depth > 0)
        return churn_control(self, defined, depth - 1);
    if (kind == 2 && self->function)
        return abele_program_retain(self->function);
    if (kind == 3)
        return abele_program_copy(half_of(from, 0), half_of(pick(self, *defined), 1));
    if (kind < 7) { /* the values of the first variable come to depend on everything */
        abele_compute_set *set = abele_graph_add_compute_set(self->graph, NULL);
        add_one(self->graph, set, half_of(from, kind % 2), half_of(self->variables[0], target % 2),
                target % TILES);
        return abele_program_execute(set);
    }
    *defined |= 1U << target;
    if (kind == 7) { /* an Output, of which Mix skips every fifth element */
        abele_compute_set *set = abele_graph_add_compute_set(self->graph, NULL);
        abele_vertex *vertex = abele_graph_add_vertex(self->graph, set, "PlainMix");
        from = abele_tensor_reinterpret(from, ABELE_UINT32);
        to = abele_tensor_reshape(abele_tensor_reinterpret(to, ABELE_UINT32), ABELE_DIMS(2, LENGTH / 2));
        assert_ok(abele_vertex_resize(vertex, "rows", 0) && abele_vertex_connect(vertex, "list", from) &&
                  abele_vertex_connect(vertex, "out", to) &&
                  abele_graph_map_vertex(self->graph, vertex, target % TILES));
        return abele_program_execute(set);
    }
    if (kind < 10 || from == to)
        return abele_program_copy(abele_tensor_reverse(from, 0), to);
    return SEQUENCE(abele_program_write_undef(to), abele_program_copy(half_of(from, 0), half_of(to, 1)),
                    abele_program_sync(false), abele_program_copy(half_of(from, 1), half_of(to, 0)));
}

static abele_program *churn_steps(churn *self, uint32_t *defined, size_t depth)
{
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t count = 2 + random_below(&self->random, 4 + 4 * depth); count > 0; count--)
        steps = abele_program_append(steps, churn_step(self, defined, depth));
    return steps;
}

static abele_executable *churn_executable(uint64_t seed)
{
    churn self = {.random = {seed}, .graph = small_graph(TILES)};
    self.flags = add_ramp(self.graph, "flags", 2, 1, 0);
    for (size_t v = 0; v < VARIABLES; v++) {
        self.variables[v] = v ? vector_on(self.graph, NULL, ABELE_INT32, LENGTH, v % TILES)
                              : add_ramp(self.graph, "first", LENGTH, 1000, 0);
        assert_ok(abele_graph_map(self.graph, abele_tensor_slice(self.variables[v], 0, 2, 5), v / 3 % TILES));
    }
    assert_ok(abele_graph_set_initial(self.graph, self.variables[1], ABELE_SCALAR(77)));
    self.function = abele_program_repeat(2, churn_steps(&self, &(uint32_t){1}, 0));
    abele_program *programs[PROGRAMS];
    for (size_t p = 0; p < PROGRAMS; p++)
        programs[p] = churn_steps(&self, &(uint32_t){1}, 2);
    abele_executable *executable = abele_compile(self.graph, PROGRAMS, programs, NULL);
    assert_ok(executable);
    abele_program_release(self.function);
    abele_graph_release(self.graph);
    return executable;
}

static size_t count_sharing_variables(const abele_executable *executable)
{
    ab_ipu_plan *plan = ab_ipu_plan_create(executable);
    size_t count = 0;
    for (const ab_ipu_tile *tile = plan->tiles; tile < plan->tiles + plan->tile_count; tile++)
        for (size_t a = 1; a < tile->allocation_count; a++) {
            const ab_ipu_allocation *low = &plan->allocations.items[tile->allocations[a - 1]],
                                    *high = &plan->allocations.items[tile->allocations[a]];
            count += low->category == AB_MEMORY_VARIABLE && high->category == AB_MEMORY_VARIABLE &&
                     low->address + low->bytes > high->address;
        }
    ab_ipu_plan_destroy(plan);
    return count;
}

static void variables_share_memory_without_harm(void **state)
{
    random_program registers_mix;
    random_program_create(&registers_mix, 0, false);
    random_program_free(&registers_mix);

    size_t sharing = 0;
    for (uint64_t seed = 0; seed < seed_count(300); seed++) {
        abele_executable *executable = churn_executable(seed);
        sharing += count_sharing_variables(executable);
        abele_engine *model = engine_in("model", abele_executable_retain(executable)),
                     *fast = engine_in("fast", executable);
        for (size_t run = 0; run < 4; run++) {
            int32_t found[LENGTH], expected[LENGTH];
            assert_ok(abele_engine_run(model, seed >> run & 1) && abele_engine_run(fast, seed >> run & 1));
            assert_ok(abele_engine_read(model, "first", found, sizeof found) &&
                      abele_engine_read(fast, "first", expected, sizeof expected));
            assert_memory_equal(found, expected, sizeof found);
        }
        abele_engine_destroy(model);
        abele_engine_destroy(fast);
    }
    assert_true(sharing > 3 * seed_count(300));
}

/* ---- Single cases ---- */

static void long_ragged_runs_of_bytes_arrive_whole(void **state)
{
    enum { COUNT = 200 };
    uint8_t ramp[COUNT], found[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        ramp[i] = (uint8_t)(i + 1);
    for (size_t variant = 0; variant < 64; variant++) {
        const size_t from = variant % 4, to = variant / 4 % 4, length = 150 + variant / 16;
        abele_graph *graph = small_graph(2);
        const abele_tensor *source = vector_on(graph, "source", ABELE_UINT8, COUNT, 0),
                           *destination = vector_on(graph, "destination", ABELE_UINT8, COUNT, 1);
        assert_ok(abele_graph_set_initial(graph, source, (abele_values){ABELE_UINT8, COUNT, ramp}) &&
                  abele_graph_add_host_read(graph, "out", destination));
        abele_program *copy = abele_program_copy(abele_tensor_slice(source, 0, from, from + length),
                                                 abele_tensor_slice(destination, 0, to, to + length));
        abele_engine *engine = engine_in("model", compile_one(graph, copy));
        assert_ok(abele_engine_run(engine, 0) && abele_engine_read(engine, "out", found, sizeof found));
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(found[i], i >= to && i < to + length ? ramp[i - to + from] : 0);
        abele_engine_destroy(engine);
    }
}

static void only_what_the_schedule_moves_arrives(void **state)
{
    abele_graph *graph = small_graph(2);
    const abele_tensor *to = add_ramp(graph, "to", 4, 0, 1);
    abele_executable *executable =
        compile_one(graph, abele_program_copy(add_ramp(graph, "from", 4, 1, 0), to));
    ab_host_io *io = ab_host_io_create(executable, false);
    ab_backend *backend = ab_replay_create(executable, &(ab_backend_options){0});
    ab_flow *flow = ab_flow_create(executable, backend, io);
    ab_access *access = backend->plan_access(backend, &executable->host_reads.items->view);
    assert_ok(backend->prepare(backend) && backend->reset(backend));

    ab_replay_plan(backend)->stages.items->phases->schedule.transfers.items->words--;
    assert_fails(ab_ipu_plan_check(ab_replay_plan(backend)), ABELE_ERROR_RUNTIME, "illegal exchange");
    int32_t found[4];
    assert_ok(ab_flow_run(flow, 0));
    backend->read(backend, NULL, access, 0, found);
    assert_memory_equal(found, ((int32_t[]){0, 1, 2, 0}), sizeof found);

    ab_flow_destroy(flow);
    backend->destroy(backend);
    ab_host_io_destroy(io);
    abele_executable_release(executable);
}

int main(void)
{
    unsetenv("ABELE_MODE");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_agree),
        cmocka_unit_test(so_do_codelets_with_globals_and_written_inputs),
        cmocka_unit_test(variables_share_memory_without_harm),
        cmocka_unit_test(long_ragged_runs_of_bytes_arrive_whole),
        cmocka_unit_test(only_what_the_schedule_moves_arrives),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
