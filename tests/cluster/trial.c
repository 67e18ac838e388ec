#include "trial.h"

#include "support/host_rig.h"
#include "support/random_operands.h"

#include "base/text.h"
#include "cluster/costs.h"
#include "host/host.h"
#include "runtime/flow.h"

#include <assert.h>

enum { TRANSFERS = 3 };

size_t failed_runs;

/* The linker sends the library's calls to the first of these. */
ab_division_costs pretended_costs(void) __asm__("__wrap_ab_division_costs_here");
ab_division_costs real_costs(void) __asm__("__real_ab_division_costs_here");

static ab_division_costs pretended;

ab_division_costs pretended_costs(void)
{
    return pretended.deepest ? pretended : real_costs();
}

void pretend_exchanges_are_dear(size_t deepest)
{
    pretended = (ab_division_costs){1e12, .most_redundancy = 1e12, .deepest = deepest};
}

void pretend_exchanges_are_free(void)
{
    pretended = (ab_division_costs){.deepest = 1};
}

void stop_pretending(void)
{
    pretended = (ab_division_costs){0};
}

machine machine_for(uint64_t seed)
{
    static const machine machines[] = {{4, 1}, {12, 1}, {6, 1}, {2, 2}, {1, 1},
                                       {3, 3}, {1, 5},  {6, 2}, {2, 3}};
    return machines[seed % AB_COUNT_OF(machines)];
}

const char *name_of(size_t read)
{
    static char name[2];
    name[0] = (char)('0' + read);
    return name;
}

abele_engine *engine_of(abele_executable *executable, const char *threads, bool compiles)
{
    const abele_option options[] = {{"abele.threads", threads},
                                    {"abele.specialise", compiles ? "true" : "false"}};
    abele_engine *engine = abele_engine_create(
        abele_executable_retain(executable),
        &(abele_settings){.struct_size = sizeof(abele_settings), .option_count = 2, .options = options});
    assert_ok(engine);
    return engine;
}

/* ---- Comparing ---- */

typedef struct pair {
    const abele_executable *executable;
    abele_engine *engine;
    ab_backend *alone;
    ab_host_io *io;
    generator random;
    ab_arena arena;
    ab_access **reads, **writes;
} pair;

/* Reals are small, so that sums of them stay finite. */
static char *random_values(pair *self, abele_type type, size_t count)
{
    const size_t size = abele_type_size(type);
    char *data = ab_arena_alloc(&self->arena, count, size);
    if (type != ABELE_FLOAT && type != ABELE_HALF)
        random_elements(&self->random, type, count, data);
    for (size_t i = 0; i < count && (type == ABELE_FLOAT || type == ABELE_HALF); i++)
        abele_type_convert(type, data + i * size, ABELE_DOUBLE,
                           &(double){(double)(random_bits(&self->random) >> 40) / (1 << 22) - 2}, 1);
    return data;
}

static size_t ring_count(const pair *self, const ab_stream *stream)
{
    return TRANSFERS * self->executable->replica_count * stream->count;
}

/* Returns each stream's two rings. */
static char **connect_streams(pair *self)
{
    char **rings = AB_ARENA_NEW(&self->arena, char *, 2 * self->executable->streams.count);
    for (size_t s = 0; s < self->executable->streams.count; s++) {
        const ab_stream *stream = &self->executable->streams.items[s];
        const size_t bytes = ring_count(self, stream) * abele_type_size(stream->type);
        rings[2 * s] = random_values(self, stream->type, ring_count(self, stream));
        rings[2 * s + 1] = AB_ARENA_COPY(&self->arena, rings[2 * s], bytes);
        assert_ok(abele_engine_connect_buffer(self->engine, stream->name, rings[2 * s], bytes) &&
                  ab_host_stream_connect_ring(self->io->streams[s], rings[2 * s + 1], bytes));
    }
    return rings;
}

/* Writes each with a chance of one in `odds`. */
static void write_inputs(pair *self, size_t odds)
{
    const size_t replicas = self->executable->replica_count;
    for (size_t w = 0; w < self->executable->host_writes.count; w++) {
        if (random_below(&self->random, odds))
            continue;
        const ab_host_handle *handle = &self->executable->host_writes.items[w];
        const size_t bytes = ab_view_bytes(&handle->view);
        const char *data = random_values(self, handle->view.type, replicas * handle->view.count);
        assert_ok(abele_engine_write(self->engine, handle->name, data, replicas * bytes));
        ab_access *access = self->writes[w];
        for (size_t replica = 0; replica < replicas; replica++)
            self->alone->write(self->alone, NULL, access, replica, data + replica * bytes);
    }
}

static void compare_outputs(pair *self, uint64_t seed)
{
    const size_t replicas = self->executable->replica_count;
    for (size_t r = 0; r < self->executable->host_reads.count; r++) {
        const ab_host_handle *handle = &self->executable->host_reads.items[r];
        const size_t bytes = ab_view_bytes(&handle->view);
        char *found = ab_arena_alloc(&self->arena, replicas, bytes),
             *expected = ab_arena_alloc(&self->arena, replicas, bytes);
        ab_access *access = self->reads[r];
        for (size_t replica = 0; replica < replicas; replica++)
            self->alone->read(self->alone, NULL, access, replica, expected + replica * bytes);
        assert_ok(abele_engine_read(self->engine, handle->name, found, replicas * bytes));
        expect_same_elements(ab_phrase_of("seed %llu, read %s", (unsigned long long)seed, handle->name).text,
                             handle->view.type, replicas * handle->view.count, found, expected);
    }
    for (size_t b = 0; b < self->executable->remote_buffers.count; b++) {
        const ab_remote_memory *memory = &self->io->remote_buffers[b];
        char *found = ab_arena_alloc(&self->arena, memory->row_bytes, 1);
        for (size_t row = 0; row < replicas * memory->buffer->rows; row++) {
            assert_ok(abele_engine_read_row(self->engine, memory->buffer->name, row % replicas,
                                            row / replicas, found, memory->row_bytes));
            assert_memory_equal(found,
                                ab_remote_row(memory, row % replicas, row / replicas, memory->row_bytes),
                                memory->row_bytes);
        }
    }
}

static ab_access **plan_handles(pair *self, size_t count, const ab_host_handle *handles)
{
    ab_access **accesses = AB_ARENA_NEW(&self->arena, ab_access *, count);
    for (size_t h = 0; h < count; h++)
        accesses[h] = self->alone->plan_access(self->alone, &handles[h].view);
    return accesses;
}

static void run_both(pair *self, ab_flow *flow, size_t program, uint64_t seed, bool may_fail)
{
    const bool has_run = abele_engine_run(self->engine, program);
    assert_ok(has_run || (may_fail && abele_error_take(NULL)));
    assert_int_equal(ab_flow_run(flow, program), has_run);
    failed_runs += abele_error_take(NULL);
    compare_outputs(self, seed);
}

ab_sent compare_executable(abele_executable *executable, uint64_t seed, bool compiles, size_t more_runs)
{
    pair self = {executable, engine_of(executable, seed % 5 ? "1" : "2", compiles),
                 ab_host_create(executable, &(ab_backend_options){.threads = 1}),
                 ab_host_io_create(executable, true), .random = {seed}};
    assert(executable);
    ab_flow *flow = ab_flow_create(executable, self.alone, self.io);
    self.reads = plan_handles(&self, executable->host_reads.count, executable->host_reads.items);
    self.writes = plan_handles(&self, executable->host_writes.count, executable->host_writes.items);
    assert_ok(flow && self.alone->prepare(self.alone) && self.alone->reset(self.alone));
    char **rings = connect_streams(&self);

    const ab_sent before = ab_world_sent();
    write_inputs(&self, 1);
    for (size_t program = 0; program < executable->programs.count; program++)
        run_both(&self, flow, program, seed, more_runs > 0);
    for (size_t run = 0; run < more_runs; run++) {
        write_inputs(&self, 3);
        run_both(&self, flow, random_below(&self.random, executable->programs.count), seed, true);
    }
    for (size_t s = 0; s < executable->streams.count; s++) {
        const ab_stream *stream = &executable->streams.items[s];
        expect_same_elements(stream->name, stream->type, ring_count(&self, stream), rings[2 * s],
                             rings[2 * s + 1]);
    }
    const ab_sent after = ab_world_sent();

    ab_flow_destroy(flow);
    ab_host_io_destroy(self.io);
    self.alone->destroy(self.alone);
    abele_engine_destroy(self.engine);
    ab_arena_free(&self.arena);
    return (ab_sent){after.exchanges - before.exchanges, .bytes = after.bytes - before.bytes,
                     .bytes_received = after.bytes_received - before.bytes_received};
}

/* ---- Trials ---- */

trial trial_on(uint64_t seed, machine on)
{
    return (trial){view_maker_create_on(seed, 2, on.ipus, on.replicas), 2 * on.ipus,
                   .steps = abele_program_sequence(0, NULL)};
}

size_t below(trial *self, size_t limit)
{
    return random_below(&self->maker.random, limit);
}

void add(trial *self, abele_program *step)
{
    assert_ok(abele_program_add(&self->steps, step));
}

void keep(trial *self, const abele_tensor *result)
{
    assert_ok(abele_graph_add_host_read(self->maker.graph, name_of(self->reads++), result));
}

static void deal(trial *self, const abele_tensor *tensor, size_t dim, size_t extent, size_t turn)
{
    for (size_t tile = 0; tile < self->tiles; tile++)
        assert_ok(abele_graph_map(
            self->maker.graph,
            abele_tensor_slice(tensor, dim, extent * tile / self->tiles, extent * (tile + 1) / self->tiles),
            (tile + turn) % self->tiles));
    assert_ok(abele_graph_add_host_write(self->maker.graph, name_of(self->reads), tensor));
    keep(self, tensor);
}

listed_view add_input(trial *self, abele_type type, size_t rank, const size_t *shape)
{
    const listed_view whole = listed_variable(&self->maker, type, rank, shape, NULL);
    const size_t dim = below(self, rank);
    deal(self, whole.tensor, dim, shape[dim], below(self, self->tiles));
    return whole;
}

const abele_tensor *add_rows(trial *self, size_t rank, const size_t *shape)
{
    const abele_tensor *whole = abele_graph_add_variable(self->maker.graph, "rows", ABELE_FLOAT, rank, shape);
    deal(self, whole, 0, *shape, 0);
    return whole;
}

ab_sent compare_with_one_process(trial *self)
{
    abele_executable *executable = abele_compile(self->maker.graph, 1, &self->steps, NULL);
    assert_ok(executable);
    const ab_sent sent = compare_executable(executable, below(self, 1000), self->compiles, 0);
    abele_executable_release(executable);
    view_maker_free(&self->maker);
    return sent;
}
