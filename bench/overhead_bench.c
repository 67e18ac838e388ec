/* What threads gain, and what a vertex, a step and a run cost when they do next to nothing. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>

enum { TILES = 1472, BARRIERS = 100000 };

static abele_engine *build_logistic(const char *threads, bool is_uneven)
{
    abele_graph *graph = bench_graph(1, TILES, "vectors.c");
    const abele_tensor *x = abele_graph_add_variable(graph, "x", ABELE_FLOAT, ABELE_DIMS(TILES));
    abele_graph_set_initial(graph, x, ABELE_SCALAR(0.3));
    abele_graph_add_host_read(graph, "x", x);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "iterate");
    for (size_t tile = 0; tile < TILES; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Logistic");
        abele_vertex_connect(vertex, "x", abele_tensor_index(x, tile));
        abele_vertex_set(vertex, "steps", ABELE_SCALAR(!is_uneven ? 5000 : tile < TILES / 4 ? 17000 : 1000));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, abele_tensor_index(x, tile), tile);
    }
    setenv("ABELE_THREADS", threads, true);
    return bench_engine(graph, abele_program_repeat(4, abele_program_execute(set)));
}

static void compare_threads(const char *work, const char *more, const char *fewer, const char *name,
                            bool is_uneven, double target)
{
    if (!bench_wants(work))
        return;
    abele_engine *ours = build_logistic(more, is_uneven), *other = build_logistic(fewer, is_uneven);
    contender peer = bench_abele(other);
    peer.name = name;
    bench_compare(work, bench_abele(ours), peer, target);
    float x[TILES];
    abele_engine_read(other, "x", x, sizeof x);
    abele_engine_destroy(other);
    bench_expect(ours, "x", x, sizeof x);
}

static void run_barriers(void *context)
{
    (void)context;
#pragma omp parallel
    for (int i = 0; i < BARRIERS; i++) {
#pragma omp barrier
    }
}

static void run_many_times(void *engine)
{
    for (int i = 0; i < BARRIERS; i++)
        abele_engine_run(engine, 0);
}

/* `ours` does BARRIERS units of work. */
static void compare_with_barrier(const char *work, contender ours, double target_ns)
{
    const double seconds = bench_compare(work, ours, (contender){"OpenMP barrier", run_barriers, NULL}, 0);
    printf("%-40s %5.1f ns each (target %.0f)\n", "", 1e9 * seconds / (double)BARRIERS, target_ns);
}

static void measure_empty_vertices(const char *work)
{
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, TILES, "vectors.c");
    abele_compute_set *set = abele_graph_add_compute_set(graph, "nothing");
    for (size_t v = 0; v < BARRIERS; v++)
        abele_graph_map_vertex(graph, abele_graph_add_vertex(graph, set, "Empty"), v % TILES);
    abele_engine *engine = bench_engine(graph, abele_program_execute(set));
    compare_with_barrier(work, bench_abele(engine), 5);
    abele_engine_destroy(engine);
}

static void measure_small_steps(const char *work, bool is_one_run)
{
    enum { RING = 8 };
    if (!bench_wants(work))
        return;
    abele_graph *graph = bench_graph(1, TILES, "vectors.c");
    abele_program *step = bench_ring_step(graph, RING);
    abele_engine *engine = bench_engine(graph, is_one_run ? abele_program_repeat(BARRIERS, step) : step);
    const contender ours = is_one_run ? bench_abele(engine) : (contender){"Abele", run_many_times, engine};
    compare_with_barrier(work, ours, is_one_run ? 200 : 1000);

    abele_engine_reset(engine);
    ours.run(ours.context);
    bench_expect(engine, "own", &(unsigned){BARRIERS}, sizeof(unsigned));
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    measure_empty_vertices("empty vertex, in a set of 100,000");
    measure_small_steps("superstep of 8 copies and 8 vertices", true);
    measure_small_steps("run of that one superstep", false);
    compare_threads("two threads, compute-bound", "2", "1", "one thread", false, 1.85);
    compare_threads("two threads, uneven vertices", "2", "1", "one thread", true, 1.85);
    compare_threads("sixteen threads, compute-bound", "16", "2", "two threads", false, 0);
    return 0;
}
