/* A map and a sum against the loops that one would write by hand, and the time to build a graph of operators.
 */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TILES = 1472, COUNT = 1 << 24, OPERATORS = 1000 };

static const abele_tensor *add_input(abele_graph *graph, const char *name, size_t rank, const size_t *shape)
{
    const abele_tensor *tensor = abele_graph_add_variable(graph, name, ABELE_FLOAT, rank, shape);
    abele_graph_map_linearly(graph, tensor, NULL);
    abele_graph_add_host_write(graph, name, tensor);
    return tensor;
}

static void map_with_openmp(void *context)
{
    float *const *arrays = context;
    const float *restrict a = arrays[0], *restrict b = arrays[1], *restrict c = arrays[2];
    float *restrict out = arrays[3];
#pragma omp parallel for simd schedule(static)
    for (size_t i = 0; i < COUNT; i++)
        out[i] = (a[i] * b[i] + c[i]) * (a[i] - 0.25F) + b[i];
}

static void compare_map(const char *work)
{
    const char *const names[] = {"a", "b", "c"};
    abele_graph *graph = bench_graph(1, TILES, NULL);
    const abele_expr *a = ABELE_TENSOR(add_input(graph, names[0], ABELE_DIMS(COUNT))),
                     *b = ABELE_TENSOR(add_input(graph, names[1], ABELE_DIMS(COUNT))),
                     *c = ABELE_TENSOR(add_input(graph, names[2], ABELE_DIMS(COUNT)));
    const abele_expr *product = ABELE_APPLY(MULTIPLY, ABELE_APPLY(ADD, ABELE_APPLY(MULTIPLY, a, b), c),
                                            ABELE_APPLY(SUBTRACT, a, ABELE_NUMBER(0.25)));
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_graph_add_host_read(graph, "out", abele_op_map(graph, "out", ABELE_APPLY(ADD, product, b), &steps));
    abele_engine *engine = bench_engine(graph, steps);

    float *arrays[4];
    for (size_t t = 0; t < 4; t++)
        arrays[t] = bench_random_floats(COUNT + t);
    for (size_t t = 0; t < 3; t++)
        abele_engine_write(engine, names[t], arrays[t], COUNT * sizeof(float));
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", map_with_openmp, arrays}, 0.9);
    bench_expect(engine, "out", arrays[3], COUNT * sizeof(float));
    for (size_t t = 0; t < 4; t++)
        bench_free(arrays[t]);
}

typedef struct summation {
    const float *terms;
    float total;
} summation;

/* With one vector of partial sums the loop would wait on each addition, and not on memory. */
static void sum_with_openmp(void *context)
{
    enum { LANES = 64 };
    summation *self = context;
    const float *terms = self->terms;
    float total = 0;
#pragma omp parallel reduction(+ : total)
    {
        float partials[LANES] = {0};
#pragma omp for schedule(static) nowait
        for (size_t i = 0; i < COUNT; i += LANES)
#pragma omp simd
            for (size_t lane = 0; lane < LANES; lane++)
                partials[lane] += terms[i + lane];
        for (size_t lane = 0; lane < LANES; lane++)
            total += partials[lane];
    }
    self->total = total;
}

static void compare_sum(const char *work)
{
    abele_graph *graph = bench_graph(1, TILES, NULL);
    abele_program *steps = abele_program_sequence(0, NULL);
    abele_graph_add_host_read(graph, "sum",
                              abele_op_reduce(graph, "sum", ABELE_FLOAT,
                                              add_input(graph, "terms", ABELE_DIMS(COUNT)),
                                              (abele_reduce){.dim_count = ABELE_DIMS(0)}, &steps));
    abele_engine *engine = bench_engine(graph, steps);
    float *terms = bench_random_floats(COUNT), found = 0;
    abele_engine_write(engine, "terms", terms, COUNT * sizeof *terms);
    summation peer = {terms, 0};
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", sum_with_openmp, &peer}, 0.9);

    abele_engine_read(engine, "sum", &found, sizeof found);
    bench_check();
    if (fabsf(found / peer.total - 1) > 1e-3F) {
        fprintf(stderr, "the sum is %g, and not %g\n", found, peer.total);
        exit(1);
    }
    abele_engine_destroy(engine);
    bench_free(terms);
}

/* Every operator makes a tensor that lies on every tile. */
static void time_building(const char *work)
{
    const double start = bench_seconds();
    abele_graph *graph = bench_graph(1, TILES, NULL);
    const abele_tensor *weights = add_input(graph, "weights", ABELE_DIMS(TILES, 64)), *x = weights;
    abele_program *steps = abele_program_sequence(0, NULL);
    for (size_t made = 0; made < OPERATORS; made += 4) {
        x = abele_op_map(graph, NULL, ABELE_APPLY(MULTIPLY, ABELE_TENSOR(x), ABELE_TENSOR(weights)), &steps);
        x = abele_op_map(graph, NULL, ABELE_APPLY(TANH, ABELE_TENSOR(x)), &steps);
        const abele_tensor *sums =
            abele_op_reduce(graph, NULL, ABELE_FLOAT, x, (abele_reduce){.dim_count = ABELE_DIMS(1)}, &steps);
        x = abele_op_map(
            graph, NULL,
            ABELE_APPLY(SUBTRACT, ABELE_TENSOR(x), ABELE_TENSOR(abele_tensor_expand(sums, ABELE_DIMS(1)))),
            &steps);
    }
    abele_engine *engine = bench_engine(graph, steps);
    printf("%s: %.2f s (target: under 5 s)\n", work, bench_seconds() - start);
    abele_engine_destroy(engine);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    const struct {
        const char *work;
        void (*run)(const char *work);
    } cases[] = {{"map of five operations, 2^24 floats", compare_map},
                 {"sum of 2^24 floats", compare_sum},
                 {"build and compile 1,000 operators", time_building}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (bench_wants(cases[i].work))
            cases[i].run(cases[i].work);
    return 0;
}
