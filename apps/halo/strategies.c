#include "strategies.h"

#include <stdio.h>

const abele_tensor *interior_of(const abele_tensor *block)
{
    const size_t *shape = abele_tensor_shape(block);
    return block ? abele_tensor_crop(block, 2, (size_t[]){1, 1}, (size_t[]){shape[Y] - 1, shape[X] - 1})
                 : NULL;
}

/* ---- Where the cells are stored ---- */

static const abele_tensor *add_zeroed(abele_graph *graph, const char *name, size_t height, size_t width)
{
    const abele_tensor *cells = abele_graph_add_variable(graph, name, ABELE_FLOAT, ABELE_DIMS(height, width));
    return abele_graph_set_initial(graph, cells, ABELE_SCALAR(0)) ? cells : NULL;
}

/* Cuts out and maps the blocks with their halos, which begin `pitch` cells apart. */
static void cut_blocks(abele_graph *graph, const tiling *grid, const abele_tensor *whole, size_t pitch,
                       const abele_tensor **blocks)
{
    for (size_t b = 0; b < block_count(grid); b++) {
        const size_t top = block_place(grid, b, Y) * pitch, left = block_place(grid, b, X) * pitch;
        blocks[b] = abele_tensor_crop(
            whole, 2, (size_t[]){top, left},
            (size_t[]){top + block_extent(grid, b, Y) + 2, left + block_extent(grid, b, X) + 2});
        abele_graph_map(graph, blocks[b], block_tile(grid, b));
    }
}

/* One plain array inside a frame of zeros. A halo is a view of the neighbours' own cells. */
static void store_shared(abele_graph *graph, const char *name, const tiling *grid,
                         const abele_tensor **blocks)
{
    const size_t height = grid->shape[Y], width = grid->shape[X];
    const abele_tensor *whole = add_zeroed(graph, name, height, width);
    for (size_t dim = Y; dim <= X; dim++) {
        const size_t shape[] = {dim == Y ? 1 : height + 2, dim == Y ? width : 1};
        const abele_tensor *before =
            abele_graph_add_constant(graph, "frame", ABELE_FLOAT, 2, shape, ABELE_SCALAR(0));
        const abele_tensor *after =
            abele_graph_add_constant(graph, "frame", ABELE_FLOAT, 2, shape, ABELE_SCALAR(0));
        whole = abele_tensor_concat(dim, ABELE_TENSORS(before, whole, after));
    }
    cut_blocks(graph, grid, whole, grid->side, blocks);

    /* The views overlap, so each tile takes back its own cells, and keeps only the frame beside them. */
    for (size_t b = 0; b < block_count(grid); b++)
        abele_graph_map(graph, interior_of(blocks[b]), block_tile(grid, b));
}

/* One array with room for a halo round every block. */
static void store_together(abele_graph *graph, const char *name, const tiling *grid,
                           const abele_tensor **blocks)
{
    const abele_tensor *whole = add_zeroed(graph, name, grid->shape[Y] + 2 * blocks_along(grid, Y),
                                           grid->shape[X] + 2 * blocks_along(grid, X));
    cut_blocks(graph, grid, whole, grid->side + 2, blocks);
}

/* A variable for each block and its halo. */
static void store_apart(abele_graph *graph, const char *name, const tiling *grid, const abele_tensor **blocks)
{
    for (size_t b = 0; b < block_count(grid); b++) {
        char own_name[64];
        snprintf(own_name, sizeof own_name, "%s %zu", name, b);
        blocks[b] = add_zeroed(graph, own_name, block_extent(grid, b, Y) + 2, block_extent(grid, b, X) + 2);
        abele_graph_map(graph, blocks[b], block_tile(grid, b));
    }
}

/* ---- How the halos are filled ---- */

typedef struct direction {
    int step[2];    /* to the neighbour: -1, 0 or 1 blocks down and across */
    bool with_ends; /* a side is taken from end to end of the halo, so that it brings the corners along */
} direction;

static const direction COMPASS[] = {{.step = {-1, 0}}, {.step = {-1, 1}}, {.step = {-1, -1}},
                                    {.step = {1, 0}},  {.step = {1, 1}},  {.step = {1, -1}},
                                    {.step = {0, 1}},  {.step = {0, -1}}};
enum { DIRECTIONS = sizeof COMPASS / sizeof *COMPASS };

/* Appends the copy that fills one side or corner of a block's halo, unless the grid ends there. */
static abele_program *fetch(abele_program *copies, const tiling *grid, const abele_tensor *const *blocks,
                            size_t block, direction way)
{
    const size_t row = block_place(grid, block, Y) + (size_t)way.step[Y],
                 column = block_place(grid, block, X) + (size_t)way.step[X];
    if (row >= blocks_along(grid, Y) || column >= blocks_along(grid, X))
        return copies;

    const size_t neighbour = row * blocks_along(grid, X) + column;
    const abele_tensor *from = blocks[neighbour], *to = blocks[block];
    for (size_t dim = Y; dim <= X; dim++) {
        const size_t own = block_extent(grid, block, dim), theirs = block_extent(grid, neighbour, dim);
        size_t source = !way.with_ends, ghost = source, count = way.with_ends ? own + 2 : own;
        if (way.step[dim] != 0) {
            source = way.step[dim] < 0 ? theirs : 1;
            ghost = way.step[dim] < 0 ? 0 : own + 1;
            count = 1;
        }
        from = abele_tensor_slice(from, dim, source, source + count);
        to = abele_tensor_slice(to, dim, ghost, ghost + count);
    }
    return abele_program_append(copies, abele_program_copy(from, to));
}

static abele_program *fetch_in_turn(const tiling *grid, const abele_tensor *const *blocks, size_t count,
                                    const direction *ways)
{
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t w = 0; w < count; w++)
        for (size_t b = 0; b < block_count(grid); b++)
            copies = fetch(copies, grid, blocks, b, ways[w]);
    return copies;
}

/* The compiler brings a vertex whatever it reads from other tiles. */
static abele_program *exchange_nothing(const tiling *grid, const abele_tensor *const *blocks)
{
    return fetch_in_turn(grid, blocks, 0, NULL);
}

static abele_program *exchange_by_block(const tiling *grid, const abele_tensor *const *blocks)
{
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t b = 0; b < block_count(grid); b++)
        for (size_t w = 0; w < DIRECTIONS; w++)
            copies = fetch(copies, grid, blocks, b, COMPASS[w]);
    return copies;
}

static abele_program *exchange_by_direction(const tiling *grid, const abele_tensor *const *blocks)
{
    return fetch_in_turn(grid, blocks, DIRECTIONS, COMPASS);
}

/* Half as many copies, but the columns must wait for the rows. */
static abele_program *exchange_in_two_waves(const tiling *grid, const abele_tensor *const *blocks)
{
    return fetch_in_turn(
        grid, blocks,
        ABELE_LIST(const direction, {{-1, 0}, false}, {{1, 0}, false}, {{0, -1}, true}, {{0, 1}, true}));
}

const strategy strategies[STRATEGY_COUNT] = {
    {"implicit", store_shared, exchange_nothing},
    {"explicitManyTensors", store_apart, exchange_by_block},
    {"explicitOneTensor", store_together, exchange_by_block},
    {"explicitOneTensor2Wave", store_together, exchange_in_two_waves},
    {"explicitOneTensorGroupedDirs", store_together, exchange_by_direction}};
