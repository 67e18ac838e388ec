/* The stream triad, one pass per run, so that no data is reused. */
#include "harness.h"

enum { TILES = 1472, PER_TILE = 22800, COUNT = TILES * PER_TILE };

static void run_openmp(void *context)
{
    float *const *arrays = context;
    float *restrict a = arrays[0];
    const float *restrict b = arrays[1], *restrict c = arrays[2];
#pragma omp parallel for simd schedule(static)
    for (size_t i = 0; i < COUNT; i++)
        a[i] = b[i] + 0.4F * c[i];
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    const char *const names[] = {"a", "b", "c"};
    abele_graph *graph = bench_graph(1, TILES, "vectors.c");
    const abele_tensor *tensors[3];
    for (size_t t = 0; t < 3; t++) {
        tensors[t] = abele_graph_add_variable(graph, names[t], ABELE_FLOAT, ABELE_DIMS(TILES, PER_TILE));
        abele_graph_add_host_write(graph, names[t], tensors[t]);
    }
    abele_graph_add_host_read(graph, "a", tensors[0]);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "triad");
    for (size_t tile = 0; tile < TILES; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Triad");
        abele_graph_map_vertex(graph, vertex, tile);
        for (size_t t = 0; t < 3; t++) {
            abele_vertex_connect(vertex, names[t], abele_tensor_index(tensors[t], tile));
            abele_graph_map(graph, abele_tensor_index(tensors[t], tile), tile);
        }
    }
    abele_engine *engine = bench_engine(graph, abele_program_execute(set));

    float *arrays[3];
    for (size_t t = 0; t < 3; t++) {
        arrays[t] = bench_random_floats(COUNT + t);
        abele_engine_write(engine, names[t], arrays[t], COUNT * sizeof(float));
    }
    bench_compare("stream triad, 2^25 floats", bench_abele(engine), (contender){"OpenMP", run_openmp, arrays},
                  0.95);
    bench_expect(engine, "a", arrays[0], COUNT * sizeof(float));
    for (size_t t = 0; t < 3; t++)
        bench_free(arrays[t]);
    return 0;
}
