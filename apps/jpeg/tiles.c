#include "tiles.h"

#include "codelets.h"
#include "strip.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TILES_PER_IO_TILE = 16 }; /* whose strips, in and out, take 384 of its 624 KiB */

/* Guesses at an IPU worker's cycles, from the arithmetic in the codelets. */
enum { CYCLES_PER_BLOCK = 1000, CYCLES_PER_PIXEL_BYTE = 8 };

/* Checking sees the accesses only of vertices that Abele has compiled. */
static bool add_codelets(abele_graph *graph)
{
    const char *mode = getenv("ABELE_MODE");
    if (!mode || strcmp(mode, "check") != 0)
        return register_codelets();
    char *text;
    if (asprintf(&text, "%s#line 1\n%s", strip_source, codelets_source) < 0) {
        abele_error_raise(ABELE_ERROR_MEMORY, "there is no memory for the codelets' source");
        return false;
    }
    const bool is_added = abele_graph_add_codelet_text(graph, "-DFROM_SOURCE", "codelets.c", text);
    free(text);
    return is_added;
}

/* A variable with a row on each tile. */
static const abele_tensor *add_strips(abele_graph *graph, const char *name, abele_type type, size_t tiles,
                                      size_t length)
{
    const abele_tensor *strips = abele_graph_add_variable(graph, name, type, ABELE_DIMS(tiles, length));
    for (size_t tile = 0; tile < tiles; tile++)
        abele_graph_map(graph, abele_tensor_index(strips, tile), tile);
    return strips;
}

/* Runs a vertex on each tile, from its strip of `in` to its strip of `out`. Fields are named as the
 * variables. */
static abele_program *each_strip(abele_graph *graph, const char *type, const abele_tensor *header,
                                 const abele_tensor *in, const abele_tensor *out, uint64_t cycles)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, type);
    for (size_t tile = 0; in && tile < abele_tensor_shape(in)[0]; tile++) {
        abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
        abele_graph_map_vertex(graph, vertex, tile);
        abele_vertex_connect(vertex, "header", header);
        abele_vertex_connect(vertex, abele_tensor_name(in), abele_tensor_index(in, tile));
        abele_vertex_connect(vertex, abele_tensor_name(out), abele_tensor_index(out, tile));
        abele_vertex_set(vertex, "strip", ABELE_SCALAR((double)tile));
        abele_vertex_set_estimate(vertex, (abele_estimate){.cycles = cycles});
    }
    return abele_program_execute(set);
}

/* A stream with the name, type and size of `tensor`. */
static abele_io_port add_port(abele_graph *graph, abele_stream_kind kind, const abele_tensor *tensor)
{
    return (abele_io_port){abele_graph_add_stream(graph, abele_tensor_name(tensor), kind,
                                                  abele_tensor_type(tensor), abele_tensor_count(tensor)),
                           tensor};
}

static abele_program *add_passes(abele_io_split split, size_t tiles)
{
    abele_graph *graph = split.compute;
    const abele_tensor *blocks = add_strips(graph, "blocks", ABELE_INT16, tiles, STRIP_SAMPLES);
    const abele_tensor *samples = add_strips(graph, "samples", ABELE_UINT8, tiles, STRIP_SAMPLES);
    const abele_tensor *pixels = add_strips(graph, "pixels", ABELE_UINT8, tiles, STRIP_PIXEL_BYTES);
    const abele_tensor *more = add_strips(graph, "more", ABELE_UINT32, 1, 1);
    const abele_tensor *header = abele_tensor_flatten(
        add_strips(graph, "header", ABELE_UINT16, 1, sizeof(pass_header) / sizeof(uint16_t)));

    abele_program *body =
        each_strip(graph, "InverseDct", header, blocks, samples, (uint64_t)CYCLES_PER_BLOCK * STRIP_BLOCKS);
    body = abele_program_append(body, each_strip(graph, "Colour", header, samples, pixels,
                                                 (uint64_t)CYCLES_PER_PIXEL_BYTE * STRIP_PIXEL_BYTES));

    const abele_io_port inputs[] = {add_port(graph, ABELE_STREAM_IN, blocks),
                                    add_port(graph, ABELE_STREAM_IN, header),
                                    add_port(graph, ABELE_STREAM_IN, more)};
    const abele_io_port output = add_port(graph, ABELE_STREAM_OUT, pixels);
    return abele_io_while(split, more, sizeof inputs / sizeof *inputs, inputs, body, 1, &output);
}

abele_engine *tiles_create_engine(size_t tiles)
{
    const size_t tiles_per_pair = (size_t)2 * TILES_PER_IO_TILE;
    const size_t io_tiles = 2 * ((tiles + tiles_per_pair - 1) / tiles_per_pair);
    abele_target *target = abele_target_create("ipu2", 1);
    abele_target_set(target, ABELE_TARGET_TILES_PER_IPU, io_tiles + tiles);
    abele_graph *graph = abele_graph_create(target);
    add_codelets(graph);
    const abele_io_split split = abele_graph_split_io(graph, io_tiles);

    /* One thread keeps up with the entropy decoder, and more would take its core. */
    const abele_settings settings = {
        .struct_size = sizeof settings, .option_count = 1, .options = &(abele_option){"abele.threads", "1"}};
    abele_program *passes = add_passes(split, tiles);
    abele_engine *engine = abele_engine_create(abele_compile(graph, 1, &passes, NULL), &settings);

    abele_graph_release(split.io);
    abele_graph_release(split.compute);
    abele_graph_release(graph);
    abele_target_destroy(target);
    return engine;
}
