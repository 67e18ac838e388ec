/* How a grid is cut into blocks, and which tile holds each. Arithmetic only; grid.c makes the views. */
#ifndef AB_OPS_GRID_GRID_PARTITION_H
#define AB_OPS_GRID_GRID_PARTITION_H

#include <abele/grid.h>

/* Where block `at` of a dimension begins; one past the last block gives the extent. */
size_t ab_grid_cut(const abele_grid_layout *layout, size_t dim, size_t at);

/* The place among the blocks, along `dim`, of the block with this number. */
size_t ab_grid_coordinate(const abele_grid_layout *layout, size_t dim, size_t block);

/* Replaces the zeros in `layout->blocks`. The counts that are given must fit in `tiles`. */
void ab_grid_choose_blocks(abele_grid_layout *layout, size_t tiles, size_t tile_bytes);

typedef struct ab_grid_seat {
    size_t block, tile;
    size_t key; /* used while sorting */
} ab_grid_seat;

/* Gives each of the layout's `count` blocks a tile, and lists them in the order of the tiles. Free the list.
 */
ab_grid_seat *ab_grid_seat_blocks(const abele_grid_layout *layout, size_t count, size_t ipus,
                                  size_t tiles_per_ipu);

#endif
