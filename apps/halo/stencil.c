#include "stencil.h"

#include "command_line.h"

#include <stdlib.h>

extern const char average_source[];

typedef struct codelet {
    const char *name;
    abele_estimate per_cell;
} codelet;

/* A worker's cycle for each instruction: nine loads, eight sums, a division and a store; or just the store.
 */
static const codelet AVERAGE = {"Average", {.cycles = 19, .flops = 9}}, FILL = {"Fill", {.cycles = 1}};

/* The first block is a largest one, and its vertex has one worker's share of the tile's cycles. */
uint64_t stencil_compute_cycles(const abele_target *target, const tiling *grid)
{
    const size_t cells = block_extent(grid, 0, Y) * block_extent(grid, 0, X);
    return cells * AVERAGE.per_cell.cycles * abele_target_get(target, ABELE_TARGET_WORKERS);
}

static abele_vertex *add_writer(abele_graph *graph, abele_compute_set *set, codelet type,
                                const abele_tensor *block, size_t tile)
{
    const abele_tensor *out = interior_of(block);
    const size_t cells = abele_tensor_count(out);
    abele_vertex *vertex = abele_graph_add_vertex(graph, set, type.name);
    abele_vertex_connect(vertex, "out", out);
    abele_vertex_set_estimate(vertex,
                              (abele_estimate){cells * type.per_cell.cycles, cells * type.per_cell.flops});
    abele_graph_map_vertex(graph, vertex, tile);
    return vertex;
}

static abele_program *fill(abele_graph *graph, const tiling *grid, const abele_tensor *const *blocks)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "fill");
    for (size_t b = 0; b < block_count(grid); b++)
        abele_vertex_set(add_writer(graph, set, FILL, blocks[b], block_tile(grid, b)), "value",
                         ABELE_SCALAR((double)b + 1));
    return abele_program_execute(set);
}

static abele_program *step(abele_graph *graph, const tiling *grid, const strategy *way,
                           const abele_tensor *const *from, const abele_tensor *const *to)
{
    abele_compute_set *set = abele_graph_add_compute_set(graph, "average");
    for (size_t b = 0; b < block_count(grid); b++)
        abele_vertex_connect(add_writer(graph, set, AVERAGE, to[b], block_tile(grid, b)), "in", from[b]);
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
