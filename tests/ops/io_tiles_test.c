/* IO tiles: the split, the layout, the loop's values, and its cost in the model. */
#include "base/memory.h"
#include "support/small_graph.h"

static void release_split(abele_io_split split)
{
    abele_graph_release(split.io);
    abele_graph_release(split.compute);
}

static const abele_tensor *add_rows(abele_graph *graph, const char *name, size_t rows, size_t length)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, name, ABELE_INT32, ABELE_DIMS(rows, length));
    for (size_t row = 0; row < rows; row++)
        assert_ok(abele_graph_map(graph, abele_tensor_index(tensor, row), row));
    return tensor;
}

/* out = in + 1, a row on each tile, which is said to take `cycles` of a worker. */
static abele_program *add_one_to_rows(abele_graph *graph, const abele_tensor *in, const abele_tensor *out,
                                      uint64_t cycles)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "add one");
    for (size_t row = 0; row < abele_tensor_shape(in)[0]; row++) {
        abele_vertex *vertex =
            add_one(graph, set, abele_tensor_index(in, row), abele_tensor_index(out, row), row);
        assert_ok(abele_vertex_set_estimate(vertex, (abele_estimate){.cycles = cycles}));
    }
    return abele_program_execute(set);
}

static abele_engine *engine_in_mode(abele_graph *graph, abele_program *program, const char *mode)
{
    const abele_settings settings = {sizeof settings, 1, &(abele_option){"abele.mode", mode}, NULL, NULL};
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &program, NULL), &settings);
    assert_ok(engine);
    return engine;
}

static void each_io_tile_serves_consecutive_compute_tiles_of_its_ipu(void **state)
{
    abele_target *target = abele_target_create("ipu2", 2);
    abele_graph *graph = abele_graph_create(target);
    const abele_io_split split = abele_graph_split_io(graph, 128);
    assert_int_equal(abele_graph_root_tile(split.io, 128), 1472);
    assert_int_equal(abele_graph_root_tile(split.compute, 1344), 1472 + 128);

    const abele_tensor *clone =
        abele_io_clone(split, "io", abele_tensor_transpose(add_rows(split.compute, "x", 2 * 1344, 2)));
    assert_memory_equal(abele_tensor_shape(clone), ((size_t[]){2, 2 * 1344}), 2 * sizeof(size_t));
    abele_span *spans;
    assert_int_equal(abele_graph_mapping(graph, abele_tensor_transpose(clone), &spans, NULL), 2 * 123);
    for (size_t i = 0; i < 2 * 123; i++) {
        assert_int_equal(spans[i].group, i / 123 * 1472 + i % 123);
        assert_int_equal(spans[i].begin, 2 * (i / 123 * 1344 + i % 123 * 11));
    }
    abele_free(spans);
    release_split(split);
    abele_graph_release(graph);
    abele_target_destroy(target);
}

static void mistakes_are_named(void **state)
{
    abele_graph *graph = small_graph(8);
    assert_fails(abele_graph_split_io(graph, 3).io, ABELE_ERROR_MAPPING, "even", "not 3");
    assert_fails(abele_graph_split_io(graph, 8).io, ABELE_ERROR_MAPPING, "8 tiles");
    assert_fails(abele_graph_split_io(graph, 0).io, ABELE_ERROR_MAPPING, "at least 2");

    const abele_io_split split = abele_graph_split_io(graph, 2);
    const abele_stream *in = abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32, 4);
    const abele_tensor *astray = add_rows(graph, "astray", 4, 1),
                       *small = add_rows(split.compute, "small", 3, 1);
    assert_fails(abele_io_loop(split, 3, ABELE_IO_PORTS({in, astray}), abele_program_sync(false), 0, NULL),
                 ABELE_ERROR_MAPPING, "'astray'", "compute tiles");
    assert_fails(abele_io_loop(split, 3, ABELE_IO_PORTS({in, small}), abele_program_sync(false), 0, NULL),
                 ABELE_ERROR_SHAPE, "'in'");
    const abele_tensor *x = add_rows(split.compute, "x", 4, 1);
    assert_fails(abele_io_while(split, abele_tensor_index(small, 0), ABELE_IO_PORTS({in, x}),
                                abele_program_sync(false), 0, NULL),
                 ABELE_ERROR_PROGRAM, "'small'", "inputs");
    assert_fails(abele_io_while(split, x, ABELE_IO_PORTS({in, x}), abele_program_sync(false), 0, NULL),
                 ABELE_ERROR_PROGRAM, "one integer", "'x'");
    assert_fails(abele_io_loop(split, 3, 0, NULL, NULL, 0, NULL), ABELE_ERROR_ARGUMENT, "body");
    release_split(split);
    abele_graph_release(graph);
}

enum { ROWS = 5, LENGTH = 3, BATCH = ROWS * LENGTH, MOST_BATCHES = 6 };

typedef struct tape {
    size_t batches;
    int values[MOST_BATCHES][BATCH];
} tape;

static bool play(void *context, void *data)
{
    tape *self = context;
    memcpy(data, self->values[self->batches++], sizeof *self->values);
    return self->batches < MOST_BATCHES;
}

static bool record(void *context, void *data)
{
    tape *self = context;
    memcpy(self->values[self->batches++], data, sizeof *self->values);
    return self->batches < MOST_BATCHES;
}

typedef enum loop_kind { PLAIN, COUNTED, OPEN } loop_kind;

static const abele_tensor *last_element(const abele_tensor *tensor)
{
    return abele_tensor_index(abele_tensor_flatten(tensor), abele_tensor_count(tensor) - 1);
}

/* x comes in; y = x + 1 and x = y + 1 both go out. Its values count down, to zero at the very end. */
static void check_loop(loop_kind kind, size_t batches, const char *mode)
{
    abele_graph *graph = small_graph(2 + ROWS);
    const abele_io_split split = abele_graph_split_io(graph, 2);
    const abele_tensor *x = add_rows(split.compute, "x", ROWS, LENGTH),
                       *y = add_rows(split.compute, "y", ROWS, LENGTH);
    const char *const names[] = {"in", "y", "x"};
    const abele_stream *streams[3];
    for (size_t s = 0; s < 3; s++)
        streams[s] = abele_graph_add_stream(graph, names[s], s == 0 ? ABELE_STREAM_IN : ABELE_STREAM_OUT,
                                            ABELE_INT32, BATCH);
    abele_program *body = abele_program_sequence(
        ABELE_PROGRAMS(add_one_to_rows(split.compute, x, y, 1), add_one_to_rows(split.compute, y, x, 1)));
    const abele_io_port in = {streams[0], x}, out[] = {{streams[1], y}, {streams[2], x}};
    abele_engine *engine =
        engine_in_mode(graph,
                       kind == OPEN ? abele_io_while(split, last_element(x), 1, &in, body, 2, out)
                                    : abele_io_loop(split, batches, 1, &in, body, 2, out),
                       mode);

    tape tapes[3] = {0};
    for (int i = 0; i < MOST_BATCHES * BATCH; i++)
        tapes[0].values[i / BATCH][i % BATCH] = 10 * ((int)batches * BATCH - 1 - i);
    for (size_t s = 0; s < 3; s++)
        assert_ok(abele_engine_connect_callback(
            engine, names[s], 0,
            (abele_stream_callback){.fetch = s == 0 ? play : record, .context = &tapes[s]}));
    assert_ok(abele_engine_run(engine, 0));
    for (size_t s = 0; s < 3; s++) {
        assert_int_equal(tapes[s].batches, batches);
        for (size_t i = 0; i < batches * BATCH; i++)
            assert_int_equal(tapes[s].values[i / BATCH][i % BATCH], 10 * (batches * BATCH - 1 - i) + s);
    }
    abele_engine_destroy(engine);
    release_split(split);
    abele_graph_release(graph);
}

static void the_loop_gives_the_values_of_the_plain_one(void **state)
{
    for (size_t batches = 0; batches < MOST_BATCHES; batches++) {
        check_loop(COUNTED, batches, "fast");
        check_loop(COUNTED, batches, "model");
    }
}

static void an_open_loop_ends_with_the_batch_that_says_so(void **state)
{
    for (size_t batches = 1; batches < MOST_BATCHES; batches++) {
        check_loop(OPEN, batches, "fast");
        check_loop(OPEN, batches, "model");
    }
}

enum { IO_TILES = 32, COMPUTE_TILES = 64, WORDS = 1000, WORKERS = 6 };

/* The modelled cycles of a loop whose body has an exchange of its own. */
static uint64_t loop_cycles(loop_kind kind, uint64_t batches, uint64_t compute_cycles)
{
    abele_graph *graph = small_graph(IO_TILES + COMPUTE_TILES);
    const abele_io_split split = abele_graph_split_io(graph, IO_TILES);
    const abele_tensor *x = add_rows(split.compute, "x", COMPUTE_TILES, WORDS),
                       *y = add_rows(split.compute, "y", COMPUTE_TILES, WORDS);
    const abele_stream *in = abele_graph_add_stream(graph, "in", ABELE_STREAM_IN, ABELE_INT32,
                                                    COMPUTE_TILES * WORDS),
                       *out = abele_graph_add_stream(graph, "out", ABELE_STREAM_OUT, ABELE_INT32,
                                                     COMPUTE_TILES * WORDS);
    abele_program *body = abele_program_sequence(
        ABELE_PROGRAMS(abele_program_copy(abele_tensor_index(abele_tensor_index(x, 0), 0),
                                          abele_tensor_index(abele_tensor_index(x, 1), 0)),
                       add_one_to_rows(split.compute, x, y, compute_cycles / WORKERS)));
    abele_program *loop =
        kind == OPEN
            ? abele_io_while(split, last_element(x), ABELE_IO_PORTS({in, x}), body, ABELE_IO_PORTS({out, y}))
        : kind == COUNTED
            ? abele_io_loop(split, batches, ABELE_IO_PORTS({in, x}), body, ABELE_IO_PORTS({out, y}))
            : abele_program_repeat(batches,
                                   abele_program_sequence(ABELE_PROGRAMS(abele_program_receive(in, x), body,
                                                                         abele_program_send(y, out))));

    const abele_tensor *counter = abele_graph_add_variable(graph, "cycles", ABELE_UINT32, ABELE_DIMS(2));
    assert_ok(abele_graph_map(split.compute, counter, 0) &&
              abele_graph_add_host_read(graph, "cycles", counter));
    abele_engine *engine = engine_in_mode(graph, abele_program_count_cycles(loop, counter), "model");
    static int buffers[8][COMPUTE_TILES * WORDS], results[COMPUTE_TILES * WORDS];
    for (size_t i = 0; i < batches; i++)
        buffers[i][COMPUTE_TILES * WORDS - 1] = i + 1 < batches;
    uint32_t cycles[2] = {0};
    assert_ok(abele_engine_connect_buffer(engine, "in", buffers, sizeof buffers) &&
              abele_engine_connect_buffer(engine, "out", results, sizeof results) &&
              abele_engine_run(engine, 0) && abele_engine_read(engine, "cycles", cycles, sizeof cycles));
    abele_engine_destroy(engine);
    release_split(split);
    abele_graph_release(graph);
    return cycles[0];
}

static uint64_t cycles_per_batch(loop_kind kind, uint64_t compute_cycles)
{
    return (loop_cycles(kind, 8, compute_cycles) - loop_cycles(kind, 4, compute_cycles)) / 4;
}

static void transfers_overlap_compute_only_with_io_tiles(void **state)
{
    const uint64_t transfer = cycles_per_batch(PLAIN, 0), hop = COMPUTE_TILES / IO_TILES * WORDS;
    for (uint64_t compute = transfer / 2; compute <= 2 * transfer; compute *= 2) {
        const uint64_t plain = cycles_per_batch(PLAIN, compute),
                       overlapped = cycles_per_batch(COUNTED, compute);
        print_message("transfer %lu, compute %lu: %lu cycles a batch, or %lu with IO tiles\n", transfer,
                      compute, plain, overlapped);
        assert_in_range(plain, transfer + compute - 1000, transfer + compute + 1000);
        assert_in_range(overlapped, AB_MAX(transfer, compute) + hop - 1000,
                        AB_MAX(transfer, compute) + 2 * hop + 1000);
        assert_in_range(cycles_per_batch(OPEN, compute), overlapped, overlapped + 1000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_io_tile_serves_consecutive_compute_tiles_of_its_ipu),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(the_loop_gives_the_values_of_the_plain_one),
        cmocka_unit_test(an_open_loop_ends_with_the_batch_that_says_so),
        cmocka_unit_test(transfers_overlap_compute_only_with_io_tiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
