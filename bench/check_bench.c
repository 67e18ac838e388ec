/* How many times slower a run is under the checker. The target is at most 100. */
#include "harness.h"

#include <abele/ops.h>
#include <stdlib.h>

enum { TILES = 128 };

typedef abele_program *builder(abele_graph *graph, size_t size);

/* A variable of ones whose first dimension counts tiles. */
static const abele_tensor *add_tiled(abele_graph *graph, const char *name, size_t rows, size_t columns)
{
    const abele_tensor *tensor =
        abele_graph_add_variable(graph, name, ABELE_FLOAT, ABELE_DIMS(TILES, rows, columns));
    for (size_t tile = 0; tile < TILES; tile++)
        abele_graph_map(graph, abele_tensor_index(tensor, tile), tile);
    abele_graph_set_initial(graph, tensor, ABELE_SCALAR(1));
    return tensor;
}

static abele_vertex *add_vertex(abele_graph *graph, abele_compute_set *set, const char *type, size_t tile)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    abele_graph_map_vertex(graph, vertex, tile);
    return vertex;
}

/* The blocks are stacked, and each gets its top and bottom halo from its neighbours. */
static abele_program *sweep(abele_graph *graph, const abele_tensor *from, const abele_tensor *to, size_t side)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
    for (size_t tile = 0; tile < TILES; tile++) {
        abele_vertex *vertex = add_vertex(graph, set, "Average9", tile);
        abele_vertex_connect(vertex, "in", abele_tensor_index(from, tile));
        abele_vertex_connect(vertex, "out",
                             abele_tensor_crop(abele_tensor_index(to, tile), 2, (size_t[]){1, 1},
                                               (size_t[]){side + 1, side + 1}));
    }
    const abele_tensor *upper = abele_tensor_slice(from, 0, 0, TILES - 1),
                       *lower = abele_tensor_slice(from, 0, 1, TILES);
    return abele_program_sequence(ABELE_PROGRAMS(
        abele_program_copy(abele_tensor_slice(upper, 1, side, side + 1), abele_tensor_slice(lower, 1, 0, 1)),
        abele_program_copy(abele_tensor_slice(lower, 1, 1, 2),
                           abele_tensor_slice(upper, 1, side + 1, side + 2)),
        abele_program_execute(set)));
}

static abele_program *stencil(abele_graph *graph, size_t side)
{
    const abele_tensor *a = add_tiled(graph, "a", side + 2, side + 2),
                       *b = add_tiled(graph, "b", side + 2, side + 2);
    abele_program *there = sweep(graph, a, b, side), *back = sweep(graph, b, a, side);
    return abele_program_repeat(50000 / (side * side), abele_program_sequence(ABELE_PROGRAMS(there, back)));
}

static abele_program *triad(abele_graph *graph, size_t length)
{
    const char *const names[] = {"a", "b", "c"};
    const abele_tensor *vectors[3];
    for (size_t v = 0; v < 3; v++)
        vectors[v] = abele_tensor_flatten_dims(add_tiled(graph, names[v], 1, length), 1, 3);
    abele_compute_set *set = abele_graph_add_compute_set(graph, "triad");
    for (size_t tile = 0; tile < TILES; tile++) {
        abele_vertex *vertex = add_vertex(graph, set, "Triad", tile);
        for (size_t v = 0; v < 3; v++)
            abele_vertex_connect(vertex, names[v], abele_tensor_index(vectors[v], tile));
    }
    return abele_program_repeat(200000 / length, abele_program_execute(set));
}

static abele_program *layer(abele_graph *graph, size_t width)
{
    const abele_tensor *x = abele_tensor_flatten_dims(add_tiled(graph, "x", width / TILES, width), 0, 2),
                       *w = abele_tensor_flatten_dims(add_tiled(graph, "w", width / TILES, width), 0, 2),
                       *y = abele_tensor_flatten_dims(add_tiled(graph, "y", width / TILES, width), 0, 2);
    return abele_program_repeat(
        10, abele_program_sequence(ABELE_PROGRAMS(abele_op_matmul_into(y, x, w),
                                                  abele_op_assign(y, ABELE_APPLY(TANH, ABELE_TENSOR(y))))));
}

static abele_engine *engine_in(const char *mode, const char *codelets, builder *build, size_t size)
{
    setenv("ABELE_MODE", mode, 1);
    abele_graph *graph = bench_graph(1, TILES, codelets);
    return bench_engine(graph, build(graph, size));
}

static void race(const char *work, const char *codelets, builder *build, size_t size)
{
    if (!bench_wants(work))
        return;
    abele_engine *fast = engine_in("fast", codelets, build, size),
                 *checked = engine_in("check", codelets, build, size);
    contender peer = bench_abele(checked);
    peer.name = "check mode";
    bench_compare(work, bench_abele(fast), peer, 0);
    abele_engine_destroy(fast);
    abele_engine_destroy(checked);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    race("9-point, 100 x 100 blocks", "stencils.c", stencil, 100);
    race("9-point, 10 x 10 blocks", "stencils.c", stencil, 10);
    race("triad, 20,000 a tile", "vectors.c", triad, 20000);
    race("triad, 500 a tile", "vectors.c", triad, 500);
    race("matrix product and tanh, 512^2", NULL, layer, 512);
    return 0;
}
