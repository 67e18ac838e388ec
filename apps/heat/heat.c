/* heat PICTURE.png: heat spreading through a square plate, on a grid of tiles.
 *
 * The program says only which tile holds which block, and what each vertex reads and writes. Halos, threads
 * and cache blocking follow from that. */
#include "picture.h"

#include <abele/abele.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TILES_PER_SIDE = 16, BLOCK = 96, SIDE = TILES_PER_SIDE * BLOCK + 2, STEPS = 2000 };

/* The block at (y, x), with `halo` more cells on each side. The plate's own edge is never written. */
static const abele_tensor *block(const abele_tensor *plate, size_t y, size_t x, size_t halo)
{
    const size_t top = 1 + y * BLOCK, left = 1 + x * BLOCK;
    return abele_tensor_crop(plate, 2, (size_t[]){top - halo, left - halo},
                             (size_t[]){top + BLOCK + halo, left + BLOCK + halo});
}

static abele_program *diffuse(abele_graph *graph, const abele_tensor *from, const abele_tensor *to)
{
    abele_compute_set *step = abele_graph_add_compute_set(graph, "diffuse");
    abele_graph_map(graph, to, 0);
    for (size_t tile = 0; tile < TILES_PER_SIDE * TILES_PER_SIDE; tile++) {
        const size_t y = tile / TILES_PER_SIDE, x = tile % TILES_PER_SIDE;
        abele_vertex *vertex = abele_graph_add_vertex(graph, step, "Diffuse");
        abele_vertex_connect(vertex, "in", block(from, y, x, 1));
        abele_vertex_connect(vertex, "out", block(to, y, x, 0));
        abele_vertex_set(vertex, "rate", ABELE_SCALAR(0.24));
        abele_graph_map_vertex(graph, vertex, tile);
        abele_graph_map(graph, block(to, y, x, 0), tile);
    }
    return abele_program_execute(step);
}

static abele_engine *build(void)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_graph_add_codelets(graph, NULL, ABELE_PATHS(HEAT_CODELET));
    const abele_tensor *even = abele_graph_add_variable(graph, "even", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE));
    const abele_tensor *odd = abele_graph_add_variable(graph, "odd", ABELE_FLOAT, ABELE_DIMS(SIDE, SIDE));
    abele_graph_add_host_write(graph, "plate", even);
    abele_graph_add_host_read(graph, "plate", even);

    abele_program *there = diffuse(graph, even, odd), *back = diffuse(graph, odd, even);
    abele_program *loop =
        abele_program_repeat(STEPS / 2, abele_program_sequence(ABELE_PROGRAMS(there, back)));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &loop, NULL), NULL);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return engine;
}

/* A hot spiral on a plate that is barely warm; at exactly zero, the front would be slow subnormal numbers. */
static void draw_spiral(float *plate)
{
    for (int y = 1; y < SIDE - 1; y++)
        for (int x = 1; x < SIDE - 1; x++) {
            const float across = (float)x - SIDE / 2.0F, down = (float)y - SIDE / 2.0F,
                        radius = hypotf(across, down);
            plate[y * SIDE + x] =
                radius < 0.44F * SIDE && sinf(3 * atan2f(down, across) + radius / 36) > 0.4F ? 1.2F : 0.02F;
        }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: heat PICTURE.png\n", stderr);
        return 2;
    }
    static float plate[SIDE * SIDE];
    draw_spiral(plate);
    abele_engine *engine = build();
    abele_engine_write(engine, "plate", plate, sizeof plate);

    const double start = seconds();
    abele_engine_run(engine, 0);
    const double elapsed = seconds() - start;

    abele_engine_read(engine, "plate", plate, sizeof plate);
    abele_engine_destroy(engine);
    if (abele_error_report() || !write_picture(argv[1], plate, SIDE))
        return 1;
    printf("%d steps of %d x %d cells on %d tiles took %.2f s: %.1f billion cells a second. See %s.\n", STEPS,
           SIDE - 2, SIDE - 2, TILES_PER_SIDE * TILES_PER_SIDE, elapsed,
           1e-9 * STEPS * (SIDE - 2) * (SIDE - 2) / elapsed, argv[1]);
    return 0;
}
