#include "stencil.h"

#include "command_line.h"

#include <stdlib.h>

/* A token figure, the one behind the published results, so that modelled cycles are those of the halos. */
static const abele_estimate VERTEX_ESTIMATE = {.cycles = 100};

extern const char average_source[];

static abele_vertex *add_writer(abele_graph *graph, abele_compute_set *set, const char *type,
                                const abele_tensor *block, size_t tile)
{
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type);
    abele_vertex_connect(vertex, "out", interior_of(block));
    abele_vertex_set_estimate(vertex, VERTEX_ESTIMATE);
    abele_graph_map_vertex(graph, vertex, tile);
    return vertex;
}

static abele_program *fill(abele_graph *graph, const tiling *grid, const abele_tensor *const *blocks)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "fill");
    for (size_t b = 0; b < block_count(grid); b++)
        abele_vertex_set(add_writer(graph, set, "Fill", blocks[b], block_tile(grid, b)), "value",
                         ABELE_SCALAR((double)b + 1));
    return abele_program_execute(set);
}

static abele_program *step(abele_graph *graph, const tiling *grid, const strategy *way,
                           const abele_tensor *const *from, const abele_tensor *const *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "average");
    for (size_t b = 0; b < block_count(grid); b++)
        abele_vertex_connect(add_writer(graph, set, "Average", to[b], block_tile(grid, b)), "in", from[b]);
    return abele_program_append(abele_program_named(way->exchange(grid, from), "halos"),
                                abele_program_execute(set));
}

/* The blocks' interiors as one tensor. */
static const abele_tensor *join(const tiling *grid, const abele_tensor *const *blocks)
{
    const abele_tensor *cells = NULL;
    for (size_t first = 0, across = blocks_along(grid, X); first < block_count(grid); first += across) {
        const abele_tensor *band = interior_of(blocks[first]);
        for (size_t b = first + 1; b < first + across; b++)
            band = abele_tensor_concat(X, ABELE_TENSORS(band, interior_of(blocks[b])));
        cells = first == 0 ? band : abele_tensor_concat(Y, ABELE_TENSORS(cells, band));
    }
    return cells;
}

abele_executable *stencil_compile(const abele_target *target, const tiling *grid, const strategy *way,
                                  size_t lap, size_t rest)
{
    const abele_tensor **even = allocate(2 * block_count(grid), sizeof *even);
    if (!even)
        return NULL;
    const abele_tensor **odd = even + block_count(grid);
    abele_graph *graph = abele_graph_create(target);
    abele_graph_add_codelet_text(graph, NULL, "average.c", average_source);
    way->store(graph, "even", grid, even);
    way->store(graph, "odd", grid, odd);
    const abele_tensor *cells = join(grid, even);
    abele_graph_add_host_write(graph, "cells", cells);
    abele_graph_add_host_read(graph, "cells", cells);

    abele_program *there = step(graph, grid, way, even, odd), *back = step(graph, grid, way, odd, even);
    abele_program *iteration = abele_program_append(there, back);

    /* Filling both grids means that no timed step has to wait for fresh pages. */
    abele_program *fill_even = fill(graph, grid, even), *fill_odd = fill(graph, grid, odd);
    abele_program *const programs[] = {
        [PROGRAM_FILL] = abele_program_append(fill_even, fill_odd),
        [PROGRAM_LAP] = abele_program_repeat(lap, abele_program_retain(iteration)),
        [PROGRAM_REST] = rest ? abele_program_repeat(rest, abele_program_retain(iteration)) : NULL};
    abele_executable *executable = abele_compile(graph, rest ? 3 : 2, programs, NULL);

    abele_program_release(iteration);
    abele_graph_release(graph);
    free(even);
    return executable;
}
