/* What timing the steps costs: one executable in two engines, with and without debug.instrument. */
#include "harness.h"

#include <stdio.h>

enum { TILES = 1472 };

typedef struct runner {
    abele_engine *engine;
    size_t runs;
} runner;

static void run_engine(void *context)
{
    const runner *self = context;
    for (size_t run = 0; run < self->runs; run++)
        abele_engine_run(self->engine, 0);
}

static runner make_runner(abele_executable *executable, const char *is_timed, size_t runs)
{
    const abele_settings settings = {.struct_size = sizeof settings,
                                     .option_count = 1,
                                     .options = &(abele_option){"debug.instrument", is_timed}};
    const runner made = {abele_engine_create(abele_executable_retain(executable), &settings), runs};
    bench_check();
    return made;
}

/* On one thread, all steps together should have about the elapsed time; on more, up to so many times that. */
static void print_coverage(abele_engine *engine)
{
    abele_profile *profile = abele_engine_profile(engine);
    double steps = 0, elapsed = 0, total = 0;
    abele_profile_number(profile, "steps", &steps);
    abele_profile_number(profile, "host/elapsedNs", &elapsed);
    for (int step = 0; step < (int)steps; step++) {
        char path[32];
        double nanoseconds = 0;
        snprintf(path, sizeof path, "steps/%d/hostNs", step);
        abele_profile_number(profile, path, &nanoseconds);
        total += nanoseconds;
    }
    bench_check();
    printf("%-40s the steps' times sum to %.2f of the elapsed time\n", "", total / elapsed);
    abele_profile_destroy(profile);
}

/* Takes over the graph and the program. */
static void compare(const char *work, abele_graph *graph, abele_program *program, size_t runs)
{
    abele_executable *executable = abele_compile(graph, 1, &program, NULL);
    abele_graph_release(graph);
    runner timed = make_runner(executable, "true", runs), plain = make_runner(executable, "false", runs);
    bench_compare(work, (contender){"timed", run_engine, &timed}, (contender){"untimed", run_engine, &plain},
                  0.95);
    print_coverage(timed.engine);
    abele_engine_destroy(timed.engine);
    abele_engine_destroy(plain.engine);
    abele_executable_release(executable);
}

static void measure_ring(const char *work, size_t tiles, uint64_t repeats, size_t runs)
{
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, TILES, "vectors.c");
    compare(work, graph, abele_program_repeat(repeats, bench_ring_step(graph, tiles)), runs);
}

static const char smooth_source[] =
    "#include <abele/vertex.h>\n"
    "typedef struct { ABELE_INPUT_VECTOR(float) in; ABELE_OUTPUT_VECTOR(float) out; int side; } Smooth;\n"
    "ABELE_VERTEX(Smooth) {\n"
    "    const int side = self->side;\n"
    "    const float *restrict in = self->in.data;\n"
    "    float *restrict out = self->out.data;\n"
    "    for (int y = 1; y < side - 1; y++)\n"
    "        for (int i = y * side + 1; i < (y + 1) * side - 1; i++)\n"
    "            out[i] = (in[i - 1] + in[i + 1] + in[i - side] + in[i + side]) / 4;\n"
    "    return true;\n"
    "}\n";

static abele_program *smooth(abele_graph *graph, const abele_grid *from, const abele_grid *to, size_t side)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "smooth");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Smooth");
        abele_vertex_connect(vertex, "in", abele_tensor_flatten(abele_grid_block_at(from, b).with_halo));
        abele_vertex_connect(vertex, "out", abele_tensor_flatten(abele_grid_block_at(to, b).with_halo));
        abele_vertex_set(vertex, "side", ABELE_SCALAR((double)side + 2));
        abele_graph_map_vertex(graph, vertex, abele_grid_block_at(from, b).tile);
    }
    return abele_program_sequence(ABELE_PROGRAMS(abele_grid_exchange(from), abele_program_execute(set)));
}

/* A five-point stencil with explicit halos, which the host fuses and tiles in time. */
static void measure_stencil(const char *work, size_t side, uint64_t repeats)
{
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, TILES, NULL);
    abele_graph_add_codelet_text(graph, "", "smooth.c", smooth_source);
    const abele_grid_layout layout = {
        .rank = 2, .shape = {32 * side, 46 * side}, .halo = 1, .blocks = {32, 46}};
    abele_grid *a = abele_grid_create(graph, "a", ABELE_FLOAT, layout),
               *b = abele_grid_create(graph, "b", ABELE_FLOAT, layout);
    abele_program *both =
        abele_program_sequence(ABELE_PROGRAMS(smooth(graph, a, b, side), smooth(graph, b, a, side)));
    abele_grid_destroy(a);
    abele_grid_destroy(b);
    compare(work, graph, abele_program_repeat(repeats, both), 1);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    measure_stencil("stencil, blocks of 100 x 100", 100, 10);
    measure_stencil("stencil, blocks of 10 x 10", 10, 200);
    measure_ring("superstep of 1,472 copies and vertices", TILES, 5000, 1);
    measure_ring("superstep of 8 copies and 8 vertices", 8, 500000, 1);
    measure_ring("superstep of 1 copy and 1 vertex", 1, 1000000, 1);
    measure_ring("run of one superstep of 8", 8, 1, 200000);
    return 0;
}
