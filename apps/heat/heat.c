/* Heat spreading through a square plate. The program says only what one block of the plate does in one step.
 * Tiles, halos, threads and cache blocking follow from that. */
#include "command_line.h"
#include "picture_writer.h"
#include "progress.h"

#include <math.h>
#include <stdio.h>

enum { SIDE = 1536, STEPS = 2000 };

extern const char diffuse_source[];

static abele_program *diffuse(abele_graph *graph, const abele_grid *from, const abele_grid *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "diffuse");
    for (size_t b = 0; b < abele_grid_block_count(from); b++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, "Diffuse");
        abele_vertex_connect(vertex, "in", abele_grid_block_at(from, b).with_halo);
        abele_vertex_connect(vertex, "out", abele_grid_block_at(to, b).interior);
        abele_vertex_set(vertex, "rate", ABELE_SCALAR(0.24));
        abele_graph_map_vertex(graph, vertex, abele_grid_block_at(to, b).tile);
    }
    return abele_program_append(abele_grid_exchange(from), abele_program_execute(set));
}

static abele_engine *build(size_t *tiles_used)
{
    abele_target *target = abele_target_create("ipu2", 1);
    abele_graph *graph = abele_graph_create(target);
    abele_graph_add_codelet_text(graph, NULL, "diffuse.c", diffuse_source);

    const abele_grid_layout plate = {.rank = 2, .shape = {SIDE, SIDE}, .halo = 1};
    abele_grid *even = abele_grid_create(graph, "even", ABELE_FLOAT, plate);
    abele_grid *odd = abele_grid_create(graph, "odd", ABELE_FLOAT, plate);
    abele_graph_add_host_write(graph, "plate", abele_grid_cells(even));
    abele_graph_add_host_read(graph, "plate", abele_grid_cells(even));
    *tiles_used = abele_grid_block_count(even);

    abele_program *there = diffuse(graph, even, odd), *back = diffuse(graph, odd, even);
    abele_program *loop = abele_program_repeat(STEPS / 2, abele_program_append(there, back));
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &loop, NULL), NULL);
    abele_grid_destroy(even);
    abele_grid_destroy(odd);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return engine;
}

/* A hot spiral on a plate that is barely warm; at exactly zero, the front would be slow subnormal numbers. */
static void draw_spiral(float *plate)
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) {
            const float across = (float)x - (float)SIDE / 2.0F, down = (float)y - (float)SIDE / 2.0F,
                        radius = hypotf(across, down);
            plate[y * SIDE + x] =
                radius < 0.44F * (float)SIDE && sinf(3 * atan2f(down, across) + radius / 36) > 0.4F ? 1.2F
                                                                                                    : 0.02F;
        }
}

/* From black at 0 to white at 1: red comes up first, then green, then blue. */
static bool write_glow(const char *path, const float *plate)
{
    static unsigned char samples[3 * SIDE * SIDE];
    for (size_t i = 0; i < sizeof samples; i++) {
        const float heat = plate[i / 3];
        samples[i] = (unsigned char)(255 * fminf(fmaxf(3 * heat - (float)(i % 3), 0), 1));
    }
    return picture_write_png(path, &(picture){SIDE, SIDE, 3, .samples = samples});
}

static exit_status run(const invocation *call)
{
    static float plate[SIDE * SIDE];
    draw_spiral(plate);
    size_t tiles;
    abele_engine *engine = build(&tiles);
    abele_engine_write(engine, "plate", plate, sizeof plate);

    const double start = seconds_now();
    const bool has_run = abele_engine_run(engine, 0);
    const double seconds = seconds_now() - start;

    const bool is_read = has_run && abele_engine_read(engine, "plate", plate, sizeof plate);
    abele_engine_destroy(engine);
    if (!is_read || !write_glow(call->operands[0], plate))
        return STATUS_FAILED;
    printf("%d steps of %d x %d cells on %zu tiles took %.2f s: %.1f billion cells a second. See %s.\n",
           STEPS, SIDE, SIDE, tiles, seconds, 1e-9 * (double)STEPS * (double)SIDE * (double)SIDE / seconds,
           call->operands[0]);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    static const command heat = {.name = "heat",
                                 .operands = "PICTURE.png",
                                 .operand_count = 1,
                                 .details = "Lets a hot spiral spread through a plate, and draws the result.",
                                 .run = run};
    return command_main(&heat, argc, argv);
}
