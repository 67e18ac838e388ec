/* A grid cut into square blocks, numbered row by row. Those of the last row and column may be smaller. */
#ifndef HALO_TILING_H
#define HALO_TILING_H

#include <stddef.h>

enum { Y, X };

typedef struct tiling {
    size_t shape[2]; /* in cells */
    size_t side;     /* of a block */
    size_t ipus, tiles_per_ipu;
} tiling;

static inline size_t blocks_along(const tiling *grid, size_t dim)
{
    return (grid->shape[dim] + grid->side - 1) / grid->side;
}

static inline size_t block_count(const tiling *grid)
{
    return blocks_along(grid, Y) * blocks_along(grid, X);
}

/* The block's row or column among the blocks. */
static inline size_t block_place(const tiling *grid, size_t block, size_t dim)
{
    return dim == Y ? block / blocks_along(grid, X) : block % blocks_along(grid, X);
}

static inline size_t block_extent(const tiling *grid, size_t block, size_t dim)
{
    const size_t rest = grid->shape[dim] - block_place(grid, block, dim) * grid->side;
    return rest < grid->side ? rest : grid->side;
}

/* Each IPU takes an equal band of the grid. */
static inline size_t block_tile(const tiling *grid, size_t block)
{
    const size_t share = (block_count(grid) + grid->ipus - 1) / grid->ipus;
    return block / share * grid->tiles_per_ipu + block % share;
}

#endif
