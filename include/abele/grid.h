/* Grids for stencils: an array of 1 to 3 dimensions, cut into blocks that have a tile each.
 *
 * A block is stored with a halo: room on every side for copies of the cells around it, which the exchange
 * program fills. Grids with equal layouts in one graph have the same blocks on the same tiles, so a stencil
 * reads block b of one grid and writes block b of another. */
#ifndef ABELE_GRID_H
#define ABELE_GRID_H

#include <abele/graph.h>
#include <abele/program.h>

ABELE_BEGIN_DECLARATIONS

#define ABELE_GRID_MAX_RANK 3

/* How many pieces the halos of one grid may come in. */
#define ABELE_GRID_MAX_PIECES ((size_t)1 << 22)

typedef struct abele_grid abele_grid;

/* Every member but `rank` and `shape` may be left zero. */
typedef struct abele_grid_layout {
    size_t rank;
    size_t shape[ABELE_GRID_MAX_RANK];
    size_t halo;  /* cells on each side of a block; it may be wider than the block, or than the grid */
    bool corners; /* the exchange also fills the parts of a halo that lie diagonally from its block */
    bool periodic[ABELE_GRID_MAX_RANK]; /* the dimension wraps round; otherwise its edges are fixed */
    abele_values outside;               /* the one value of the cells beyond a fixed edge; zero if empty */
    size_t blocks[ABELE_GRID_MAX_RANK]; /* how many lie along each dimension; 0: Abele chooses */
} abele_grid_layout;

typedef struct abele_grid_block {
    size_t tile;
    size_t origin[ABELE_GRID_MAX_RANK]; /* the place in the grid of the interior's first cell */
    const abele_tensor *interior;       /* the cells that the block owns; never empty */
    const abele_tensor *with_halo;      /* those, and `halo` more on each side; contiguous */
} abele_grid_block;

/* Adds a variable for the blocks and maps it. Their extents differ by one at most, and they are shared evenly
 * among the graph's IPUs, a compact region to each. The cells start as any variable's do. */
ABELE_API ABELE_MUST_USE abele_grid *abele_grid_create(abele_graph *graph, const char *name, abele_type type,
                                                       abele_grid_layout layout);

/* The grid's views and programs belong to the graph, and stay valid. NULL is ignored. */
ABELE_API void abele_grid_destroy(abele_grid *grid);

/* Blocks are numbered in the row-major order of their origins. */
ABELE_API size_t abele_grid_block_count(const abele_grid *grid);

/* All zero if the call fails. */
ABELE_API abele_grid_block abele_grid_block_at(const abele_grid *grid, size_t index);

/* All interiors as one tensor of the layout's shape, for the host or for operators. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_grid_cells(const abele_grid *grid);

/* Copies cells from the blocks that own them into the halos, in one exchange. It never writes the cells that
 * lie beyond a fixed edge. */
ABELE_API ABELE_MUST_USE abele_program *abele_grid_exchange(const abele_grid *grid);

ABELE_END_DECLARATIONS

#endif
