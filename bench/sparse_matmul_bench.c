/* A random sparse matrix of floats times a dense one, against a plain OpenMP loop over compressed rows. */
#include "harness.h"

#include <abele/ops/sparse.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILES = 1472, SIDE = 2048, ONE_IN = 10 };

typedef struct problem {
    size_t block, length;
    uint32_t *pattern;
    float *values, *dense, *result;
} problem;

static inline void multiply_line(const problem *p, size_t line, size_t block)
{
    const size_t n = p->length;
    const uint32_t *columns = p->pattern + SIDE / block + 1;
    for (size_t i = 0; i < block; i++) {
        float *restrict out = memset(p->result + (line * block + i) * n, 0, n * sizeof *out);
        for (size_t at = p->pattern[line]; at < p->pattern[line + 1]; at++)
            for (size_t j = 0; j < block; j++) {
                const float value = p->values[(at * block + i) * block + j];
                const float *in = p->dense + (columns[at] * block + j) * n;
                if (n == 1)
                    *out += value * *in;
                else
                    for (size_t x = 0; x < n; x++)
                        out[x] += value * in[x];
            }
    }
}

static void run_peer(void *context)
{
    const problem *p = context;
#pragma omp parallel for
    for (size_t line = 0; line < SIDE / p->block; line++)
        if (p->block == 1)
            multiply_line(p, line, 1);
        else
            multiply_line(p, line, p->block);
}

static const abele_tensor *add(abele_graph *graph, abele_type type, size_t rank, const size_t *shape,
                               const void *data)
{
    const abele_tensor *made = abele_graph_add_variable(graph, NULL, type, rank, shape);
    abele_graph_map_linearly(graph, made, NULL);
    abele_graph_set_initial(graph, made, (abele_values){type, abele_tensor_count(made), data});
    return made;
}

static void compare(size_t block, size_t length)
{
    char work[64];
    snprintf(work, sizeof work, "sparse product, blocks of %zu, %zu columns", block, length);
    if (!bench_wants(work))
        return;
    const size_t lines = SIDE / block;
    problem p = {block, length, bench_array(lines + 1 + lines * lines, sizeof(uint32_t)),
                 .dense = bench_random_floats(SIDE * length),
                 .result = bench_array(SIDE * length, sizeof(float))};
    unsigned seed = 1;
    size_t count = 0;
    for (size_t line = 0; line < lines; line++) {
        for (uint32_t column = 0; column < lines; column++)
            if (rand_r(&seed) % ONE_IN == 0)
                p.pattern[lines + 1 + count++] = column;
        p.pattern[line + 1] = (uint32_t)count;
    }
    p.values = bench_random_floats(count * block * block);

    abele_graph *graph = bench_graph(1, TILES, NULL);
    const abele_sparse matrix = {{SIDE, SIDE, block, block},
                                 add(graph, ABELE_UINT32, ABELE_DIMS(lines + 1 + count), p.pattern),
                                 add(graph, ABELE_FLOAT, ABELE_DIMS(count * block * block), p.values)};
    abele_program *steps = abele_program_sequence(0, NULL);
    const abele_tensor *dense = add(graph, ABELE_FLOAT, ABELE_DIMS(SIDE, length), p.dense);
    abele_graph_add_host_read(graph, "result",
                              abele_op_sparse_matmul(graph, NULL, matrix, false, dense, &steps));
    abele_engine *engine = bench_engine(graph, steps);
    bench_compare(work, bench_abele(engine), (contender){"OpenMP", run_peer, &p}, 0);
    bench_expect(engine, "result", p.result, SIDE * length * sizeof(float));
    bench_free(p.pattern);
    bench_free(p.values);
    bench_free(p.dense);
    bench_free(p.result);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    compare(1, 1);
    compare(1, 16);
    compare(1, 128);
    compare(16, 128);
    return 0;
}
