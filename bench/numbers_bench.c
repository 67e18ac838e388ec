/* Vertices that compute in half or in float2, against the same work in plain floats. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- A stencil in half, against OpenMP in float ---- */

enum { SIDE = 6000, PITCH = SIDE + 2, BLOCKS = 30, BLOCK = SIDE / BLOCKS, STEPS = 20, TILES = 1472 };

static abele_program *half_step(abele_graph *graph, const abele_grid *from, const abele_grid *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "sweep");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        const abele_grid_block in = abele_grid_block_at(from, b), out = abele_grid_block_at(to, b);
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "HalfAverage5");
        abele_vertex_connect(vertex, "in", in.with_halo);
        abele_vertex_connect(vertex, "out", out.interior);
        abele_graph_map_vertex(graph, vertex, out.tile);
    }
    return abele_program_append(abele_grid_exchange(from), abele_program_execute(set));
}

static abele_engine *build_half_stencil(void)
{
    const abele_grid_layout layout = {
        .rank = 2, .shape = {SIDE, SIDE}, .halo = 1, .blocks = {BLOCKS, BLOCKS}};
    abele_graph *graph = bench_graph(1, TILES, "numbers.cpp");
    abele_grid *a = abele_grid_create(graph, "a", ABELE_HALF, layout),
               *b = abele_grid_create(graph, "b", ABELE_HALF, layout);
    abele_graph_add_host_read(graph, "cells", abele_grid_cells(a));
    abele_graph_add_host_write(graph, "cells", abele_grid_cells(a));
    abele_program *there = half_step(graph, a, b), *back = half_step(graph, b, a);
    abele_grid_destroy(a);
    abele_grid_destroy(b);
    return bench_engine(graph,
                        abele_program_repeat(STEPS / 2, abele_program_sequence(ABELE_PROGRAMS(there, back))));
}

static void run_openmp(void *context)
{
    float *const *grids = context;
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
        const float *restrict from = grids[step % 2];
        float *restrict to = grids[1 - step % 2];
#pragma omp for schedule(static)
        for (size_t y = 1; y <= SIDE; y++) {
#pragma omp simd
            for (size_t i = y * PITCH + 1; i <= y * PITCH + SIDE; i++)
                to[i] = (from[i - PITCH] + from[i - 1] + from[i] + from[i + 1] + from[i + PITCH]) * 0.2F;
        }
    }
}

static float to_half(float value)
{
    uint16_t bits = 0;
    abele_type_convert(ABELE_HALF, &bits, ABELE_FLOAT, &value, 1);
    abele_type_convert(ABELE_FLOAT, &value, ABELE_HALF, &bits, 1);
    return value;
}

/* Checks a corner, where four blocks meet, after one run. Each operation is rounded here by hand. */
static void check_corner(const float *before, const float *after)
{
    enum { CORNER = BLOCK + 10, REACH = CORNER + STEPS };
    static float grids[2][REACH + 2][REACH + 2];
    for (size_t y = 0; y < REACH; y++)
        for (size_t x = 0; x < REACH; x++)
            grids[0][y + 1][x + 1] = to_half(before[y * SIDE + x]);
    const float fifth = to_half(0.2F);
    for (int step = 0; step < STEPS; step++) {
        float(*from)[REACH + 2] = grids[step % 2], (*to)[REACH + 2] = grids[1 - step % 2];
        for (size_t y = 1; y <= REACH; y++)
            for (size_t x = 1; x <= REACH; x++) {
                const float three = to_half(to_half(from[y - 1][x] + from[y][x - 1]) + from[y][x]);
                to[y][x] = to_half(to_half(to_half(three + from[y][x + 1]) + from[y + 1][x]) * fifth);
            }
    }
    for (size_t y = 0; y < CORNER; y++)
        for (size_t x = 0; x < CORNER; x++)
            if (after[y * SIDE + x] != grids[0][y + 1][x + 1]) {
                fprintf(stderr, "the half stencil is wrong in row %zu, column %zu\n", y, x);
                exit(1);
            }
}

static void race_half_stencil(const char *work)
{
    if (!bench_wants(work))
        return;
    const size_t count = (size_t)SIDE * SIDE;
    float *values = bench_random_floats(count);
    float *grids[2] = {bench_array((size_t)PITCH * PITCH, sizeof(float)),
                       bench_array((size_t)PITCH * PITCH, sizeof(float))};
    for (size_t y = 0; y < SIDE; y++)
        memcpy(grids[0] + (y + 1) * PITCH + 1, values + y * SIDE, SIDE * sizeof(float));
    uint16_t *halves = bench_array(count, sizeof *halves);
    float *after = bench_array(count, sizeof *after);
    abele_engine *engine = build_half_stencil();
    abele_type_convert(ABELE_HALF, halves, ABELE_FLOAT, values, count);
    abele_engine_write(engine, "cells", halves, count * sizeof *halves);
    abele_engine_run(engine, 0);
    abele_engine_read(engine, "cells", halves, count * sizeof *halves);
    abele_type_convert(ABELE_FLOAT, after, ABELE_HALF, halves, count);
    bench_check();
    check_corner(values, after);

    bench_compare(work, bench_abele(engine), (contender){"OpenMP in float", run_openmp, grids}, 0.7);
    abele_engine_destroy(engine);
    void *const arrays[] = {values, grids[0], grids[1], halves, after};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        bench_free(arrays[i]);
}

/* ---- Vertices in float2, against their plain twins ---- */

enum { CELLS = 3000, REPEATS = 40000 }; /* the two arrays fit a first-level cache */

/* One vertex, run many times, whose input has a margin. */
static abele_engine *build_twin(const char *type, size_t width, const float *values)
{
    const size_t height = CELLS / width;
    abele_graph *graph = bench_graph(1, 1, "numbers.cpp");
    const abele_tensor *in = abele_graph_add_variable(graph, "in", ABELE_FLOAT,
                                                      ABELE_DIMS(height + 2, width + 4)),
                       *out = abele_graph_add_variable(graph, "out", ABELE_FLOAT, ABELE_DIMS(height, width));
    abele_graph_map(graph, in, 0);
    abele_graph_map(graph, out, 0);
    abele_graph_add_host_write(graph, "in", in);
    abele_graph_add_host_read(graph, "out", out);
    abele_compute_set *set = abele_graph_add_compute_set(graph, type);
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    abele_vertex_connect(vertex, "in", in);
    abele_vertex_connect(vertex, "out", out);
    abele_graph_map_vertex(graph, vertex, 0);
    abele_engine *engine = bench_engine(graph, abele_program_repeat(REPEATS, abele_program_execute(set)));
    abele_engine_write(engine, "in", values, (height + 2) * (width + 4) * sizeof *values);
    return engine;
}

static void race_twins(const char *work, const char *in_pairs, const char *plain, size_t width)
{
    if (!bench_wants(work))
        return;
    const size_t bytes = CELLS / width * width * sizeof(float);
    float *values = bench_random_floats((size_t)2 * CELLS), *expected = bench_array(bytes, 1);
    abele_engine *ours = build_twin(in_pairs, width, values), *twin = build_twin(plain, width, values);
    contender peer = bench_abele(twin);
    peer.name = "its plain twin";
    bench_compare(work, bench_abele(ours), peer, 0.9);
    abele_engine_read(twin, "out", expected, bytes);
    bench_expect(ours, "out", expected, bytes);
    abele_engine_destroy(twin);
    bench_free(values);
    bench_free(expected);
}

int main(int argc, char **argv)
{
    bench_begin(argc, argv);
    race_half_stencil("5-point 6000^2 in half");
    race_twins("float2 blend, rows of 500", "BlendPairs", "Blend", 500);
    race_twins("float2 blend, rows of 38", "BlendPairs", "Blend", 38);
    race_twins("float2 5-point, rows of 500", "DiffusePairs", "Diffuse", 500);
    race_twins("float2 5-point, rows of 38", "DiffusePairs", "Diffuse", 38);
    return 0;
}
