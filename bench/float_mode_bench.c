/* What the floating-point mode costs: each program with no mode, against the same with one. */
#include "harness.h"

#include <abele/float_mode.h>

enum { TILES = 4, SIDE = 1024 };

typedef abele_program *builder(abele_graph *graph);

static const abele_tensor *add_halves(abele_graph *graph, const char *name, double value)
{
    const abele_tensor *matrix = abele_graph_add_variable(graph, name, ABELE_HALF, ABELE_DIMS(SIDE, SIDE));
    abele_graph_map(graph, matrix, 0);
    abele_graph_set_initial(graph, matrix, ABELE_SCALAR(value));
    return matrix;
}

static abele_program *update(abele_graph *graph)
{
    return abele_program_repeat(4, abele_op_scaled_add(add_halves(graph, "weights", 1), NULL, true,
                                                       add_halves(graph, "gradients", 0.01),
                                                       ABELE_NUMBER(0.001)));
}

static abele_program *product(abele_graph *graph)
{
    const abele_tensor *a = add_halves(graph, "a", 0.1), *b = add_halves(graph, "b", 0.3);
    return abele_op_matmul_into(add_halves(graph, "c", 0), a, b);
}

static abele_engine *engine_with(unsigned mode, builder *build)
{
    abele_graph *graph = bench_graph(1, TILES, NULL);
    return bench_engine(graph, abele_program_sequence(
                                   ABELE_PROGRAMS(abele_program_change_float_mode(0, mode), build(graph))));
}

static void race(const char *work, builder *build, const char *name, unsigned mode)
{
    if (!bench_wants(work))
        return;
    abele_engine *plain = engine_with(0, build), *other = engine_with(mode, build);
    contender peer = bench_abele(other);
    peer.name = name;
    bench_compare(work, bench_abele(plain), peer, 0);
    abele_engine_destroy(plain);
    abele_engine_destroy(other);
}

/* ---- A graph that saturates halves, against one that does not ---- */

static abele_program *formula(abele_graph *graph)
{
    const abele_tensor *x = add_halves(graph, "x", 0.5);
    const abele_expr *y = ABELE_TENSOR(add_halves(graph, "y", 0.25));
    const abele_expr *sum = ABELE_APPLY(ADD, ABELE_APPLY(MULTIPLY, ABELE_TENSOR(x), y), y);
    return abele_program_repeat(4, abele_op_assign(x, sum));
}

static abele_program *adaptive_update(abele_graph *graph)
{
    const abele_tensor *to[] = {add_halves(graph, "weights", 1), add_halves(graph, "squares", 0.5)};
    const abele_expr *slope = ABELE_TENSOR(add_halves(graph, "gradients", 0.25));
    const abele_expr *square =
        ABELE_APPLY(ADD, ABELE_APPLY(MULTIPLY, ABELE_TENSOR(to[1]), ABELE_NUMBER(0.9)),
                    ABELE_APPLY(MULTIPLY, ABELE_APPLY(MULTIPLY, slope, slope), ABELE_NUMBER(0.1)));
    const abele_expr *size = ABELE_APPLY(ADD, ABELE_APPLY(SQRT, square), ABELE_NUMBER(0.001));
    const abele_expr *values[] = {
        ABELE_APPLY(SUBTRACT, ABELE_TENSOR(to[0]), ABELE_APPLY(DIVIDE, slope, size)), square};
    return abele_program_repeat(4, abele_op_assign_all(2, to, values));
}

static abele_program *convolution(abele_graph *graph)
{
    const size_t *image = (size_t[]){4, 64, 64, 64};
    const abele_tensor *taps =
        abele_tensor_slice(abele_tensor_flatten(add_halves(graph, "taps", 0.1)), 0, 0, (size_t)64 * 64 * 9);
    const abele_window same = {.input = {.pad_lower = 1, .pad_upper = 1}};
    return abele_op_convolve_into(abele_tensor_reshape(add_halves(graph, "out", 0), 4, image),
                                  abele_tensor_reshape(add_halves(graph, "in", 0.3), 4, image),
                                  abele_tensor_reshape(taps, ABELE_DIMS(1, 64, 64, 3, 3)), 2,
                                  (abele_window[]){same, same});
}

static abele_program *stencil(abele_graph *graph)
{
    const abele_grid_layout layout = {.rank = 2, .shape = {2000, 2000}, .halo = 1, .blocks = {10, 10}};
    abele_grid *grids[] = {abele_grid_create(graph, "a", ABELE_HALF, layout),
                           abele_grid_create(graph, "b", ABELE_HALF, layout)};
    abele_graph_set_initial(graph, abele_grid_cells(grids[0]), ABELE_SCALAR(1));
    abele_graph_add_host_read(graph, "cells", abele_grid_cells(grids[0]));
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t from = 0; from < 2; from++) {
        abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
        for (size_t b = 0; b < abele_grid_block_count(grids[from]); b++) {
            const abele_grid_block out = abele_grid_block_at(grids[1 - from], b);
            abele_vertex *vertex = abele_graph_add_vertex(graph, set, "HalfAverage5");
            abele_vertex_connect(vertex, "in", abele_grid_block_at(grids[from], b).with_halo);
            abele_vertex_connect(vertex, "out", out.interior);
            abele_graph_map_vertex(graph, vertex, out.tile);
        }
        steps = abele_program_append(abele_program_append(steps, abele_grid_exchange(grids[from])),
                                     abele_program_execute(set));
    }
    abele_grid_destroy(grids[0]);
    abele_grid_destroy(grids[1]);
    return abele_program_repeat(5, steps);
}

static void race_saturation(const char *work, builder *build, const char *codelets)
{
    if (!bench_wants(work))
        return;
    abele_engine *engines[2];
    for (size_t saturates = 0; saturates < 2; saturates++) {
        abele_graph *graph = bench_graph(1, 100, NULL);
        if (saturates)
            abele_graph_saturate_halves(graph);
        bench_add_codelets(graph, codelets);
        engines[saturates] = bench_engine(graph, build(graph));
    }
    contender peer = bench_abele(engines[1]);
    peer.name = "saturating";
    bench_compare(work, bench_abele(engines[0]), peer, 0);
    abele_engine_destroy(engines[0]);
    abele_engine_destroy(engines[1]);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    race("scaled add of 1024^2 halves", update, "stochastic rounding", ABELE_ROUND_STOCHASTICALLY);
    race("scaled add of 1024^2 halves", update, "traps", ABELE_TRAP_ALL);
    race("product of 1024^2 halves", product, "stochastic rounding", ABELE_ROUND_STOCHASTICALLY);
    race("product of 1024^2 halves", product, "traps", ABELE_TRAP_ALL);
    race_saturation("saturated scaled add", update, NULL);
    race_saturation("saturated x * y + y", formula, NULL);
    race_saturation("saturated RMSProp", adaptive_update, NULL);
    race_saturation("saturated product", product, NULL);
    race_saturation("saturated convolution", convolution, NULL);
    race_saturation("saturated 5-point stencil", stencil, "numbers.cpp");
    return 0;
}
