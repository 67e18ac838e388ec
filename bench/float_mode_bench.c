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

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    race("scaled add of 1024^2 halves", update, "stochastic rounding", ABELE_ROUND_STOCHASTICALLY);
    race("scaled add of 1024^2 halves", update, "traps", ABELE_TRAP_ALL);
    race("product of 1024^2 halves", product, "stochastic rounding", ABELE_ROUND_STOCHASTICALLY);
    race("product of 1024^2 halves", product, "traps", ABELE_TRAP_ALL);
    return 0;
}
