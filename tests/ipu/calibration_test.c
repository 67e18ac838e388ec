/* Builds the published experiments of docs/ipu-calibration.md with the C API and times them in the model.
 * It prints the rows of that page's tables, and fails if the page has other figures or an error is
 * beyond its bound. */
#include "base/file.h"
#include "base/text.h"
#include "ipu/published_operators.h"

#include <math.h>

static size_t stale_rows;

static void expect_on_page(ab_phrase row)
{
    print_message("%s\n", row.text);
    size_t size;
    char *page = ab_file_read(SOURCE_DIR "/docs/ipu-calibration.md", &size);
    assert_ok(page);
    if (!strstr(page, row.text)) {
        print_error("docs/ipu-calibration.md lacks that row\n");
        stale_rows++;
    }
    free(page);
}

/* Returns the size of the error, as a share of the published figure. */
static double report(const char *experiment, double published, double modelled)
{
    const double error = (modelled - published) / published;
    expect_on_page(
        ab_phrase_of("| %s | %.0f | %.0f | %+.1f%% |", experiment, published, modelled, 100 * error));
    return fabs(error);
}

/* For a figure that the page does not list as a miss. */
static void hold(const char *experiment, double published, double modelled)
{
    if (report(experiment, published, modelled) > 0.25)
        fail_msg("'%s' is more than 25%% from the published figure", experiment);
}

/* This comes last, so that one run prints all the rows that have changed. */
static void the_page_has_every_row(void **state)
{
    assert_int_equal(stale_rows, 0);
}

/* ---- Building and timing ---- */

/* The model times a vertex by its estimate, so one type stands in for all. */
typedef struct {
    ABELE_INPUT_VECTOR(float) in;
    ABELE_OUTPUT_VECTOR(float) out;
} Work;

ABELE_VERTEX(Work)
{
    self->out.data[0] = self->in.data[0];
    return true;
}

static abele_graph *graph_for(const char *architecture, size_t ipus)
{
    assert_true(ABELE_REGISTER(Work, ABELE_FIELD(Work, in), ABELE_FIELD(Work, out)));
    abele_target *target = abele_target_create(architecture, ipus);
    abele_graph *graph = abele_graph_create(target);
    abele_target_destroy(target);
    return graph;
}

static void add_work(abele_graph *graph, abele_compute_set *set, const abele_tensor *in,
                     const abele_tensor *out, size_t tile, uint64_t cycles)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Work");
    assert_true(abele_vertex_connect(vertex, "in", abele_tensor_flatten(in)) &&
                abele_vertex_connect(vertex, "out", abele_tensor_flatten(out)) &&
                abele_graph_map_vertex(graph, vertex, tile) &&
                abele_vertex_set_estimate(vertex, (abele_estimate){.cycles = cycles}));
}

/* Floats, with entry t of dimension 0 on tile t. */
static const abele_tensor *per_tile(abele_graph *graph, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, "data", ABELE_FLOAT, rank, shape);
    for (size_t tile = 0; tile < shape[0]; tile++)
        assert_true(abele_graph_map(graph, abele_tensor_index(tensor, tile), tile));
    return tensor;
}

typedef struct timing {
    ab_ipu_time time;
    double longest[AB_PHASE_COLLECTIVE +
                   1]; /* by kind: each phase once, on its slowest tile, without its sync */
    double sync;       /* of the last exchange */
} timing;

/* Releases the graph. */
static timing time_of(abele_graph *graph, abele_program *program)
{
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    assert_non_null(executable);
    ab_ipu_plan *plan = ab_ipu_plan_create(executable);
    timing result = {.time = ab_ipu_estimate(plan, 0)};
    for (size_t s = 0; s < plan->stages.count; s++)
        for (size_t p = 0; p < plan->stages.items[s].phase_count; p++) {
            const ab_ipu_phase *phase = &plan->stages.items[s].phases[p];
            result.longest[phase->kind] += (double)phase->cycles;
            result.sync = phase->kind == AB_PHASE_EXCHANGE ? (double)phase->sync_cycles : result.sync;
        }
    ab_ipu_plan_destroy(plan);
    abele_executable_release(executable);
    abele_graph_release(graph);
    return result;
}

static double copy_cycles(abele_graph *graph, const abele_tensor *from, const abele_tensor *to)
{
    return (double)time_of(graph, abele_program_copy(from, to)).time.cycles;
}

/* ---- Jia and others: single words on ipu1 ---- */

enum { MK1_TILES = 1216 };

static double one_word(size_t ipus, size_t source, size_t destination)
{
    abele_graph *graph = graph_for("ipu1", ipus);
    const abele_tensor *words = abele_graph_add_variable(graph, "words", ABELE_FLOAT, ABELE_DIMS(2));
    const abele_tensor *from = abele_tensor_index(words, 0), *to = abele_tensor_index(words, 1);
    assert_true(abele_graph_map(graph, from, source) && abele_graph_map(graph, to, destination));
    return copy_cycles(graph, from, to);
}

static double broadcast(size_t receivers)
{
    abele_graph *graph = graph_for("ipu1", 1);
    const abele_tensor *words = per_tile(graph, ABELE_DIMS(receivers + 1));
    return copy_cycles(graph, abele_tensor_broadcast(abele_tensor_slice(words, 0, 0, 1), 0, receivers),
                       abele_tensor_slice(words, 0, 1, receivers + 1));
}

/* What a tile would send to itself is left out, here and in the gather. */
static double all_to_all(size_t tiles)
{
    abele_graph *graph = graph_for("ipu1", 1);
    const abele_tensor *from = per_tile(graph, ABELE_DIMS(tiles, tiles)),
                       *to = per_tile(graph, ABELE_DIMS(tiles, tiles));
    const abele_tensor *sides[] = {abele_tensor_transpose(from), to};
    for (size_t i = 0; i < 2; i++) {
        const abele_tensor *past_first =
            abele_tensor_slice(abele_tensor_flatten(sides[i]), 0, 1, tiles * tiles);
        sides[i] = abele_tensor_slice(abele_tensor_reshape(past_first, ABELE_DIMS(tiles - 1, tiles + 1)), 1,
                                      0, tiles);
    }
    return copy_cycles(graph, sides[0], sides[1]);
}

static void small_messages(void **state)
{
    generator random = {0};
    double sum = 0;
    for (size_t i = 0; i < 200; i++) {
        const size_t source = random_below(&random, MK1_TILES);
        sum += one_word(1, source, (source + 1 + random_below(&random, MK1_TILES - 1)) % MK1_TILES);
    }
    hold("One word, mean over pairs of tiles", 213, sum / 200);

    abele_graph *graph = graph_for("ipu1", 1);
    hold("One word from every tile to another", 264,
         copy_cycles(graph, abele_tensor_reverse(per_tile(graph, ABELE_DIMS(MK1_TILES)), 0),
                     per_tile(graph, ABELE_DIMS(MK1_TILES))));
    hold("Broadcast of one word to 16 tiles", 150, broadcast(16));
    hold("Broadcast of one word to all tiles", 310, broadcast(MK1_TILES - 1));

    graph = graph_for("ipu1", 1);
    hold("Gather of one word from every tile", 1336,
         copy_cycles(graph, abele_tensor_slice(per_tile(graph, ABELE_DIMS(MK1_TILES)), 0, 1, MK1_TILES),
                     per_tile(graph, ABELE_DIMS(1, MK1_TILES - 1))));
    hold("All-to-all of single words, 2 tiles", 210, all_to_all(2));
    hold("All-to-all of single words, 608 tiles", 883, all_to_all(608));

    hold("One word to a linked IPU", 838, one_word(2, 0, MK1_TILES));
    hold("Each further hop between IPUs", 256, one_word(4, 0, 3 * MK1_TILES) - one_word(4, 0, MK1_TILES));
}

/* ---- Louw: a blur and a halo exchange on ipu1 ---- */

enum { WIDTH = 2200, HEIGHT = 1122, GRID_COLUMNS = 38, GRID_ROWS = 32 };

/* One step on `side` x `side` IPUs. Each vertex reads its block and a border of one pixel as one vector. */
static timing blur(size_t side, size_t words_per_pixel)
{
    abele_graph *graph = graph_for("ipu1", side * side);
    const abele_tensor *in = abele_graph_add_variable(graph, "in", ABELE_FLOAT,
                                                      ABELE_DIMS(HEIGHT, WIDTH, words_per_pixel)),
                       *out = abele_graph_add_variable(graph, "out", ABELE_FLOAT,
                                                       ABELE_DIMS(HEIGHT, WIDTH, words_per_pixel));
    abele_compute_set *set = abele_graph_add_compute_set(graph, "blur");
    const size_t rows = side * GRID_ROWS, columns = side * GRID_COLUMNS;
    for (size_t y = 0; y < rows; y++)
        for (size_t x = 0; x < columns; x++) {
            const size_t tile = (y / GRID_ROWS * side + x / GRID_COLUMNS) * MK1_TILES +
                                y % GRID_ROWS * GRID_COLUMNS + x % GRID_COLUMNS;
            const size_t begins[] = {y * HEIGHT / rows, x * WIDTH / columns},
                         ends[] = {(y + 1) * HEIGHT / rows, (x + 1) * WIDTH / columns};
            const size_t outer_begins[] = {begins[0] - (y > 0), begins[1] - (x > 0)},
                         outer_ends[] = {ends[0] + (y + 1 < rows), ends[1] + (x + 1 < columns)};
            const abele_tensor *block = abele_tensor_crop(out, 2, begins, ends);
            assert_true(abele_graph_map(graph, abele_tensor_crop(in, 2, begins, ends), tile) &&
                        abele_graph_map(graph, block, tile));
            add_work(graph, set, abele_tensor_crop(in, 2, outer_begins, outer_ends), block, tile, 1);
        }
    return time_of(graph, abele_program_execute(set));
}

static void blurs(void **state)
{
    const timing floats = blur(1, 4), halves = blur(1, 2), spread = blur(4, 4);
    hold("Blur, float: exchange", 1173, floats.longest[AB_PHASE_EXCHANGE]);
    hold("Blur, half: exchange", 637, halves.longest[AB_PHASE_EXCHANGE]);
    hold("Blur, float, 16 IPUs: exchange within and between IPUs", 397 + 4048,
         spread.longest[AB_PHASE_EXCHANGE]);
    hold("Blur, float: sync", 117, floats.sync);
    hold("Blur, float, 16 IPUs: sync", 640, spread.sync);
    report("Blur, float: copies in and out", 8279 + 6954, floats.longest[AB_PHASE_COPY]);
    report("Blur, half: copies in and out", 5741 + 4826, halves.longest[AB_PHASE_COPY]);
}

static double host_cycles(bool to_host)
{
    abele_graph *graph = graph_for("ipu1", 1);
    const size_t count = (size_t)WIDTH * HEIGHT * 4;
    const abele_tensor *image = abele_graph_add_variable(graph, "image", ABELE_FLOAT, 1, &count);
    const abele_stream *stream = abele_graph_add_stream(
        graph, "image", to_host ? ABELE_STREAM_OUT : ABELE_STREAM_IN, ABELE_FLOAT, count);
    assert_true(abele_graph_map_linearly(graph, image, NULL));
    return (double)time_of(graph,
                           to_host ? abele_program_send(image, stream) : abele_program_receive(stream, image))
        .time.cycles;
}

static void host_transfers(void **state)
{
    hold("Blur image from the host", 37e-3 * 1.6e9, host_cycles(false));
    hold("Blur image to the host", 15e-3 * 1.6e9, host_cycles(true));
}

enum { SIDE = 100 };

/* A row (dimension 1) or a column (dimension 2) of a tile's block. Rows leave out the corners. */
static const abele_tensor *edge(const abele_tensor *blocks, size_t tile, size_t dim, size_t at)
{
    const abele_tensor *line =
        abele_tensor_slice(abele_tensor_slice(blocks, 0, tile, tile + 1), dim, at, at + 1);
    return dim == 1 ? abele_tensor_slice(line, 2, 1, SIDE + 1) : line;
}

/* On a grid of 608 x 2 tiles: rows go north and south, and then columns, with their corners, east and west.
 */
static abele_program *superstep(abele_graph *graph, const abele_tensor *in, const abele_tensor *out)
{
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t dim = 1; dim <= 2; dim++)
        for (size_t tile = 0; tile < MK1_TILES; tile += dim) {
            const size_t next = tile + (dim == 1 ? 2 : 1);
            if (next >= MK1_TILES)
                continue;
            steps = abele_program_append(
                steps, abele_program_copy(edge(in, tile, dim, SIDE), edge(in, next, dim, 0)));
            steps = abele_program_append(
                steps, abele_program_copy(edge(in, next, dim, 1), edge(in, tile, dim, SIDE + 1)));
        }
    abele_compute_set *set = abele_graph_add_compute_set(graph, "average");
    for (size_t tile = 0; tile < MK1_TILES; tile++)
        add_work(graph, set, abele_tensor_index(in, tile), abele_tensor_index(out, tile), tile, 100);
    return abele_program_append(steps, abele_program_execute(set));
}

static void halo_in_two_waves(void **state)
{
    abele_graph *graph = graph_for("ipu1", 1);
    const abele_tensor *a = per_tile(graph, ABELE_DIMS(MK1_TILES, SIDE + 2, SIDE + 2)),
                       *b = per_tile(graph, ABELE_DIMS(MK1_TILES, SIDE + 2, SIDE + 2));
    const timing halo =
        time_of(graph, abele_program_repeat(10, abele_program_sequence(ABELE_PROGRAMS(
                                                    superstep(graph, a, b), superstep(graph, b, a)))));
    hold("Halo in two waves: mean exchange", 9262, halo.time.busy[AB_ACTIVITY_EXCHANGE]);
    hold("Halo in two waves: whole run", 147570, (double)halo.time.cycles);
}

/* ---- Graphcore: a matrix times a vector on ipu2 ---- */

static void matrix_times_vector(void **state)
{
    enum { TILES = 1472, ROWS = 10000, COLUMNS = 1000, PARTS = 7 };
    abele_graph *graph = graph_for("ipu2", 1);
    const abele_tensor *matrix =
                           abele_graph_add_variable(graph, "matrix", ABELE_FLOAT, ABELE_DIMS(ROWS, COLUMNS)),
                       *vector = abele_graph_add_variable(graph, "vector", ABELE_FLOAT, ABELE_DIMS(COLUMNS)),
                       *partials =
                           abele_graph_add_variable(graph, "partials", ABELE_FLOAT, ABELE_DIMS(ROWS, PARTS)),
                       *result = abele_graph_add_variable(graph, "result", ABELE_FLOAT, ABELE_DIMS(ROWS));
    for (size_t column = 0; column < COLUMNS; column++)
        assert_true(abele_graph_map(graph, abele_tensor_index(vector, column), column * TILES / COLUMNS));

    /* The matrix is on the tile of the vertex that reads it, so that field costs nothing and is left out. */
    abele_compute_set *multiply = abele_graph_add_compute_set(graph, "multiply"),
                      *reduce = abele_graph_add_compute_set(graph, "reduce");
    for (size_t i = 0; i < (size_t)PARTS * ROWS; i++) {
        const size_t part = i / ROWS, row = i % ROWS, tile = i * TILES / ((size_t)PARTS * ROWS);
        const size_t begin = part * COLUMNS / PARTS, end = (part + 1) * COLUMNS / PARTS;
        const abele_tensor *partial =
            abele_tensor_crop(partials, 2, (size_t[]){row, part}, (size_t[]){row + 1, part + 1});
        assert_true(abele_graph_map(
                        graph, abele_tensor_crop(matrix, 2, (size_t[]){row, begin}, (size_t[]){row + 1, end}),
                        tile) &&
                    abele_graph_map(graph, partial, tile));
        add_work(graph, multiply, abele_tensor_slice(vector, 0, begin, end), partial, tile,
                 5 + (end - begin + 1) / 2);
    }
    for (size_t row = 0; row < ROWS; row++) {
        assert_true(abele_graph_map(graph, abele_tensor_index(result, row), row * TILES / ROWS));
        add_work(graph, reduce, abele_tensor_index(partials, row), abele_tensor_index(result, row),
                 row * TILES / ROWS, 5 + (PARTS + 1) / 2);
    }

    const timing product = time_of(
        graph,
        abele_program_sequence(ABELE_PROGRAMS(
            abele_program_receive(
                abele_graph_add_stream(graph, "vector", ABELE_STREAM_IN, ABELE_FLOAT, COLUMNS), vector),
            abele_program_receive(
                abele_graph_add_stream(graph, "matrix", ABELE_STREAM_IN, ABELE_FLOAT, (size_t)ROWS * COLUMNS),
                matrix),
            abele_program_execute(multiply), abele_program_execute(reduce),
            abele_program_send(
                result, abele_graph_add_stream(graph, "result", ABELE_STREAM_OUT, ABELE_FLOAT, ROWS)))));
    hold("Matrix-vector: mean exchange", 8743, product.time.busy[AB_ACTIVITY_EXCHANGE]);
    hold("Matrix-vector: mean compute, simulated", 3802, product.time.busy[AB_ACTIVITY_COMPUTE]);
    report("Matrix-vector: mean compute, on hardware", 28300, product.time.busy[AB_ACTIVITY_COMPUTE]);
    hold("Matrix-vector: host transfers", 6663551, product.longest[AB_PHASE_HOST]);
}

/* ---- Graphcore: PopLibs' benchmarks ---- */

/* Unless ABELE_TEST_EFFORT asks for all, one in so many is built. */
enum { SAMPLE_SPACING = 6 };

typedef struct errors {
    double cycles[AB_COUNT_OF(benchmarks)],
        bytes[AB_COUNT_OF(benchmarks)]; /* each a share, and not negative */
    size_t count, within_30, lost;      /* the last fitted in the simulator, and do not in the model */
} errors;

static int compare_errors(const void *a, const void *b)
{
    return AB_COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count)
{
    AB_SORT(values, count, compare_errors);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static void add_errors(errors *self, figures published, const ab_ipu_plan *plan, figures modelled)
{
    self->cycles[self->count] = fabs(modelled.cycles / published.cycles - 1);
    self->bytes[self->count] = fabs(modelled.bytes / published.bytes - 1);
    self->within_30 += self->cycles[self->count++] <= 0.3;
    self->lost += plan->overfull_tiles > 0 && published.fullest_tile <= (double)plan->parameters.memory_bytes;
}

static void report_errors(const char *architecture, const char *rows, errors *self)
{
    expect_on_page(ab_phrase_of("| %s | %s | %zu | %.1f%% | %zu | %.1f%% | %zu |", architecture, rows,
                                self->count, 100 * median(self->cycles, self->count), self->within_30,
                                100 * median(self->bytes, self->count), self->lost));
}

static void operators_on(size_t chip, size_t spacing)
{
    static const char *const kinds[] = {"products", "dense layers", "convolutions", "reductions"};
    const char *architecture = chip == 0 ? "ipu1" : "ipu2";
    errors all = {0}, by_kind[BENCHMARK_KINDS] = {0};
    for (size_t b = 0; b < AB_COUNT_OF(benchmarks); b += spacing) {
        const benchmark *row = &benchmarks[b];
        const figures published = row->published[chip];
        if (published.cycles == 0)
            continue;
        ab_ipu_plan *plan = plan_benchmark(row, architecture);
        const figures modelled = figures_of(plan);
        add_errors(&all, published, plan, modelled);
        add_errors(&by_kind[row->kind], published, plan, modelled);
        if (chip == 1 && all.cycles[all.count - 1] > 0.3)
            report(ab_phrase_of("`%s`", row->name).text, published.cycles, modelled.cycles);
        abele_executable *executable = (abele_executable *)plan->executable;
        ab_ipu_plan_destroy(plan);
        abele_executable_release(executable);
    }
    for (size_t kind = 0; spacing == 1 && kind < BENCHMARK_KINDS; kind++)
        report_errors(architecture, kinds[kind], &by_kind[kind]);
    report_errors(architecture, spacing == 1 ? "**all**" : "every sixth", &all);
    assert_true(median(all.cycles, all.count) <= 0.15);
    assert_true(10 * all.within_30 >= 9 * all.count);
    assert_true(median(all.bytes, all.count) <= 0.25);
    assert_int_equal(all.lost, 0);
}

static void operators(void **state)
{
    for (size_t chip = 0; seed_count(1) > 1 && chip < 2; chip++)
        operators_on(chip, 1);
    operators_on(1, SAMPLE_SPACING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_messages),         cmocka_unit_test(blurs),
        cmocka_unit_test(host_transfers),         cmocka_unit_test(halo_in_two_waves),
        cmocka_unit_test(matrix_times_vector),    cmocka_unit_test(operators),
        cmocka_unit_test(the_page_has_every_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
