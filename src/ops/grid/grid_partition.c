#include "ops/grid/grid_partition.h"

#include "base/integers.h"
#include "base/memory.h"

#include <math.h>

/* Costs are in cells swept. They favour long rows, on the host and on an IPU alike. */
enum {
    ROW_COST = 16,         /* a row has a start and a scalar tail */
    COLUMN_COST = 16,      /* a halo at the ends of the rows is moved a few cells at a time */
    LEAST_PER_BLOCK = 4096 /* in a smaller block, starting the vertex and the copies outweighs the cells */
};

/* Blocks grow until their halos add no more than this, but only while so many of floats would fit a tile. */
static const double halo_share = 0.25;
enum { GRIDS_ON_TILE = 8 };

size_t ab_grid_cut(const abele_grid_layout *layout, size_t dim, size_t at)
{
    const size_t extent = layout->shape[dim], blocks = layout->blocks[dim];
    return at * (extent / blocks) + AB_MIN(at, extent % blocks);
}

size_t ab_grid_coordinate(const abele_grid_layout *layout, size_t dim, size_t block)
{
    for (size_t d = layout->rank - 1; d > dim; d--)
        block /= layout->blocks[d];
    return block % layout->blocks[dim];
}

/* ---- Choosing the blocks ---- */

/* The cells of the largest block, with a halo of that width. */
static double largest_block(const abele_grid_layout *layout, size_t halo)
{
    double cells = 1;
    for (size_t d = 0; d < layout->rank; d++)
        cells *= (double)(ab_divide_up(layout->shape[d], layout->blocks[d]) + 2 * halo);
    return cells;
}

/* Of one step on the largest block, for which all the others wait. */
static double cost_of(const abele_grid_layout *layout)
{
    const size_t last = layout->rank - 1;
    double rows = 1;
    for (size_t d = 0; d < last; d++)
        rows *= (double)ab_divide_up(layout->shape[d], layout->blocks[d]);
    const bool moves_columns = layout->halo > 0 && (layout->blocks[last] > 1 || layout->periodic[last]);
    return largest_block(layout, layout->halo) + rows * (ROW_COST + (moves_columns ? 2 * COLUMN_COST : 0));
}

typedef struct search {
    abele_grid_layout trial, best;
    double least_cost;
} search;

/* Tries the counts for the open dimensions from `dim` on whose product is at most `budget`. */
static void try_counts(search *self, size_t dim, size_t budget)
{
    if (dim == self->trial.rank) {
        const double cost = cost_of(&self->trial);
        if (cost < self->least_cost) {
            self->least_cost = cost;
            self->best = self->trial;
        }
    } else if (self->trial.blocks[dim] > 0) {
        try_counts(self, dim + 1, budget);
    } else {
        const size_t extent = self->trial.shape[dim];
        for (size_t count = 1; count <= budget;) {
            self->trial.blocks[dim] = count;
            try_counts(self, dim + 1, budget / count);
            const size_t largest = ab_divide_up(extent, count);
            if (largest == 1)
                break;
            count = ab_divide_up(extent, largest - 1); /* the fewest that make the largest block smaller */
        }
        self->trial.blocks[dim] = 0;
    }
}

static size_t block_count(const abele_grid_layout *layout)
{
    size_t count = 1;
    for (size_t d = 0; d < layout->rank; d++)
        count *= AB_MAX(layout->blocks[d], 1);
    return count;
}

static abele_grid_layout cheapest(const abele_grid_layout *layout, size_t most_blocks)
{
    search self = {.trial = *layout, .least_cost = INFINITY};
    try_counts(&self, 0, AB_MAX(most_blocks / block_count(layout), 1));
    return self.best;
}

void ab_grid_choose_blocks(abele_grid_layout *layout, size_t tiles, size_t tile_bytes)
{
    const size_t cells = ab_product_of(layout->rank, layout->shape);
    size_t most_blocks = AB_MIN(tiles, cells / LEAST_PER_BLOCK);
    abele_grid_layout best = cheapest(layout, most_blocks);

    /* On a host, halos take up cache and must be copied, whereas more blocks are no faster. */
    const double roomy_cells = (double)tile_bytes / (GRIDS_ON_TILE * sizeof(float));
    while (most_blocks > 1 && largest_block(&best, best.halo) > (1 + halo_share) * largest_block(&best, 0)) {
        most_blocks = most_blocks * 7 / 8;
        const abele_grid_layout fewer = cheapest(layout, most_blocks);
        if (largest_block(&fewer, fewer.halo) > roomy_cells)
            break;
        best = fewer;
    }
    *layout = best;
}

/* ---- Giving them tiles ---- */

static int compare_keys(const void *a, const void *b)
{
    const ab_grid_seat *first = a, *second = b;
    return first->key != second->key ? AB_COMPARE(first->key, second->key)
                                     : AB_COMPARE(first->block, second->block);
}

static void sort_along(const abele_grid_layout *layout, size_t dim, ab_grid_seat *seats, size_t count)
{
    for (size_t i = 0; i < count; i++)
        seats[i].key = ab_grid_coordinate(layout, dim, seats[i].block);
    AB_SORT(seats, count, compare_keys);
}

/* Of the dimensions in which there are several of these blocks, the one in which they span most cells. */
static size_t longest_dimension(const abele_grid_layout *layout, const ab_grid_seat *seats, size_t count)
{
    size_t longest = 0, most = 0;
    for (size_t d = 0; d < layout->rank; d++) {
        size_t low = SIZE_MAX, high = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t at = ab_grid_coordinate(layout, d, seats[i].block);
            low = AB_MIN(low, at);
            high = AB_MAX(high, at);
        }
        const size_t span = low < high ? ab_grid_cut(layout, d, high + 1) - ab_grid_cut(layout, d, low) : 0;
        if (span > most) {
            most = span;
            longest = d;
        }
    }
    return longest;
}

/* Recursive bisection. A cut may fall within a layer of blocks, so any number of them divides evenly. */
static void seat(const abele_grid_layout *layout, ab_grid_seat *seats, size_t count, size_t first_tile,
                 size_t ipus, size_t tiles_per_ipu)
{
    sort_along(layout, ipus > 1 ? longest_dimension(layout, seats, count) : 0, seats, count);
    if (ipus <= 1) {
        for (size_t i = 0; i < count; i++)
            seats[i].tile = first_tile + i;
        return;
    }
    const size_t half = ipus / 2, share = ab_divide_up(count * half, ipus);
    seat(layout, seats, share, first_tile, half, tiles_per_ipu);
    seat(layout, seats + share, count - share, first_tile + half * tiles_per_ipu, ipus - half, tiles_per_ipu);
}

ab_grid_seat *ab_grid_seat_blocks(const abele_grid_layout *layout, size_t count, size_t ipus,
                                  size_t tiles_per_ipu)
{
    ab_grid_seat *seats = AB_NEW(ab_grid_seat, count);
    for (size_t block = 0; block < count; block++)
        seats[block].block = block;
    seat(layout, seats, count, 0, ipus, tiles_per_ipu);
    return seats;
}
