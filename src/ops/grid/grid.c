/* See abele/grid.h. The blocks, each with its halo, lie one after another in one variable, in the order of
 * their tiles. A halo is filled straight from the interiors that own its cells, however far away they are.
 * No copy then reads what another writes, so all of them make one exchange. */
#include "ops/common.h"
#include "ops/grid/grid_partition.h"

struct abele_grid {
    abele_graph *graph;
    abele_grid_layout layout; /* with its blocks chosen */
    size_t block_count;
    abele_grid_block *blocks;
};

static size_t extent_of(const abele_grid_layout *layout, size_t dim, size_t at)
{
    return ab_grid_cut(layout, dim, at + 1) - ab_grid_cut(layout, dim, at);
}

/* ---- Checking a layout. Products are taken as doubles, which cannot overflow. ---- */

static bool check_request(const char *name, const abele_grid_layout *layout, size_t tiles)
{
    if (layout->rank < 1 || layout->rank > ABELE_GRID_MAX_RANK)
        return ab_fail(ABELE_ERROR_SHAPE, "grid '%s' has rank %zu; set its layout's rank to 1, 2 or 3", name,
                       layout->rank);
    if (layout->outside.count > 1)
        return ab_fail(ABELE_ERROR_SHAPE, "grid '%s' takes one value for its outside, not %zu", name,
                       layout->outside.count);

    const ab_phrase shape = ab_shape_phrase(layout->rank, layout->shape);
    double cells = 1, blocks = 1;
    for (size_t d = 0; d < layout->rank; d++) {
        if (layout->shape[d] == 0)
            return ab_fail(ABELE_ERROR_SHAPE, "grid '%s' of shape %s has no cells", name, shape.text);
        if (layout->blocks[d] > layout->shape[d])
            return ab_fail(ABELE_ERROR_SHAPE,
                           "grid '%s' of shape %s has too few cells for %zu blocks along dimension %zu", name,
                           shape.text, layout->blocks[d], d);
        cells *= (double)layout->shape[d] + 2 * (double)layout->halo;
        blocks *= (double)AB_MAX(layout->blocks[d], 1);
    }
    if (cells > (double)ABELE_MAX_ELEMENTS)
        return ab_fail(ABELE_ERROR_OVERFLOW, "grid '%s' of shape %s with a halo of %zu has over 2^46 cells",
                       name, shape.text, layout->halo);
    if (blocks > (double)tiles)
        return ab_fail(ABELE_ERROR_MAPPING,
                       "grid '%s' asks for %s blocks, but the graph has %zu tiles; ask for fewer, or for 0 "
                       "to have them chosen",
                       name, ab_shape_phrase(layout->rank, layout->blocks).text, tiles);
    return true;
}

/* The number of cells that the blocks hold with their halos, or 0 if the halos are past a limit. */
static size_t count_stored(const char *name, const abele_grid_layout *layout)
{
    double stored = 1, blocks = 1, with_corners = 1, without = 1;
    for (size_t d = 0; d < layout->rank; d++) {
        const size_t along = layout->blocks[d],
                     reach = 2 * ab_divide_up(layout->halo, layout->shape[d] / along);
        const double neighbours = (double)(layout->periodic[d] ? reach : AB_MIN(reach, along - 1));
        stored *= (double)layout->shape[d] + 2 * (double)layout->halo * (double)along;
        blocks *= (double)along;
        with_corners *= 1 + neighbours;
        without += neighbours;
    }
    const double pieces = blocks * ((layout->corners ? with_corners : without) - 1);
    if (stored <= (double)ABELE_MAX_ELEMENTS && pieces <= (double)ABELE_GRID_MAX_PIECES)
        return (size_t)stored;
    abele_error_raise(
        ABELE_ERROR_OVERFLOW,
        "grid '%s' in %s blocks with a halo of %zu would store %.0f cells and exchange up to %.0f "
        "pieces, and the limits are 2^46 and 2^22; use fewer blocks or a narrower halo",
        name, ab_shape_phrase(layout->rank, layout->blocks).text, layout->halo, stored, pieces);
    return 0;
}

/* ---- Blocks ---- */

/* The block that is stored from element `offset` of `storage` on. */
static abele_grid_block make_block(const abele_grid_layout *layout, ab_grid_seat seat,
                                   const abele_tensor *storage, size_t offset)
{
    abele_grid_block block = {.tile = seat.tile};
    size_t shape[ABELE_GRID_MAX_RANK], begins[ABELE_GRID_MAX_RANK], ends[ABELE_GRID_MAX_RANK], count = 1;
    for (size_t d = 0; d < layout->rank; d++) {
        const size_t at = ab_grid_coordinate(layout, d, seat.block);
        block.origin[d] = ab_grid_cut(layout, d, at);
        begins[d] = layout->halo;
        ends[d] = begins[d] + extent_of(layout, d, at);
        shape[d] = ends[d] + layout->halo;
        count *= shape[d];
    }
    block.with_halo =
        abele_tensor_reshape(abele_tensor_slice(storage, 0, offset, offset + count), layout->rank, shape);
    block.interior = abele_tensor_crop(block.with_halo, layout->rank, begins, ends);
    return block;
}

/* Gives their value to the parts of a block's halo that lie beyond fixed edges. */
static bool set_outside(const abele_grid *grid, const abele_grid_block *block, abele_values value)
{
    const abele_grid_layout *layout = &grid->layout;
    for (size_t d = 0; d < layout->rank; d++) {
        const size_t stored = abele_tensor_shape(block->with_halo)[d],
                     first_inside = layout->halo - AB_MIN(layout->halo, block->origin[d]),
                     first_beyond = layout->halo + layout->shape[d] - block->origin[d];
        const size_t sides[2][2] = {{0, first_inside}, {first_beyond, stored}};
        for (size_t side = 0; side < 2 && !layout->periodic[d]; side++)
            if (sides[side][0] < sides[side][1] &&
                !abele_graph_set_initial(
                    grid->graph, abele_tensor_slice(block->with_halo, d, sides[side][0], sides[side][1]),
                    value))
                return false;
    }
    return true;
}

static bool add_blocks(abele_grid *grid, const abele_tensor *storage, abele_values outside)
{
    const abele_target *target = abele_graph_target(grid->graph);
    ab_grid_seat *seats =
        ab_grid_seat_blocks(&grid->layout, grid->block_count, abele_target_get(target, ABELE_TARGET_IPUS),
                            abele_target_get(target, ABELE_TARGET_TILES_PER_IPU));
    bool ok = true;
    for (size_t i = 0, offset = 0; ok && i < grid->block_count; i++) {
        abele_grid_block *block = &grid->blocks[seats[i].block];
        *block = make_block(&grid->layout, seats[i], storage, offset);
        offset += abele_tensor_count(block->with_halo);
        ok = abele_graph_map(grid->graph, block->with_halo, block->tile) && set_outside(grid, block, outside);
    }
    free(seats);
    return ok;
}

abele_grid *abele_grid_create(abele_graph *graph, const char *name, abele_type type, abele_grid_layout layout)
{
    name = name ? name : "grid";
    const size_t tiles = ab_given(graph) ? ab_target_size(graph, ABELE_TARGET_TILES) : 0;
    if (!graph || !check_request(name, &layout, tiles))
        return NULL;
    uint64_t outside = 0; /* room for an element of any type */
    if (layout.outside.count > 0 &&
        !(ab_given(layout.outside.data) && ab_convert_for(graph, type, &outside, layout.outside)))
        return NULL;
    ab_grid_choose_blocks(&layout, tiles, ab_target_size(graph, ABELE_TARGET_BYTES_PER_TILE));
    const size_t stored = count_stored(name, &layout);
    const abele_tensor *storage = stored ? abele_graph_add_variable(graph, name, type, 1, &stored) : NULL;
    if (!storage)
        return NULL;

    abele_grid *grid = AB_NEW(abele_grid, 1);
    *grid = (abele_grid){.graph = abele_graph_retain(graph), .layout = layout, .block_count = 1};
    for (size_t d = 0; d < layout.rank; d++)
        grid->block_count *= layout.blocks[d];
    grid->blocks = AB_NEW(abele_grid_block, grid->block_count);
    if (add_blocks(grid, storage, (abele_values){type, 1, &outside}))
        return grid;
    abele_grid_destroy(grid);
    return NULL;
}

void abele_grid_destroy(abele_grid *grid)
{
    if (!grid)
        return;
    abele_graph_release(grid->graph);
    free(grid->blocks);
    free(grid);
}

size_t abele_grid_block_count(const abele_grid *grid)
{
    return grid ? grid->block_count : 0;
}

abele_grid_block abele_grid_block_at(const abele_grid *grid, size_t index)
{
    if (!ab_given(grid))
        return (abele_grid_block){0};
    if (index < grid->block_count)
        return grid->blocks[index];
    abele_error_raise(ABELE_ERROR_INDEX, "grid '%s' has %zu blocks, so there is no block %zu",
                      abele_tensor_name(grid->blocks->interior), grid->block_count, index);
    return (abele_grid_block){0};
}

const abele_tensor *abele_grid_cells(const abele_grid *grid)
{
    if (!ab_given(grid))
        return NULL;
    size_t count = grid->block_count;
    const abele_tensor **parts = AB_NEW(const abele_tensor *, count);
    for (size_t i = 0; i < count; i++)
        parts[i] = grid->blocks[i].interior;
    for (size_t d = grid->layout.rank; d-- > 0;) {
        const size_t along = grid->layout.blocks[d];
        count /= along;
        for (size_t i = 0; i < count; i++)
            parts[i] = abele_tensor_concat(d, along, parts + i * along);
    }
    const abele_tensor *cells = parts[0];
    free(parts);
    return cells;
}

/* ---- The exchange ---- */

/* A box of cells on its way into one block's halo. It is narrowed down a dimension at a time. */
typedef struct piece {
    size_t owner; /* the number of the block that it comes from, as far as that is known */
    size_t from[ABELE_GRID_MAX_RANK], to[ABELE_GRID_MAX_RANK]; /* places in the two blocks with their halos */
    size_t extents[ABELE_GRID_MAX_RANK];
    size_t offsets; /* in how many dimensions it lies off the receiver's interior */
} piece;

static const abele_tensor *box_in(const abele_tensor *block, const size_t *begins, const size_t *extents)
{
    size_t ends[ABELE_GRID_MAX_RANK];
    for (size_t d = 0; d < ABELE_GRID_MAX_RANK; d++)
        ends[d] = begins[d] + extents[d];
    return abele_tensor_crop(block, abele_tensor_rank(block), begins, ends);
}

static void add_copies(const abele_grid *grid, size_t receiver, size_t dim, piece part,
                       abele_program **copies);

/* Walks from the receiver along `dim`, one block after another, until that side of its halo is full or a
 * fixed edge is reached. */
static void add_side(const abele_grid *grid, size_t receiver, size_t dim, bool upward, piece part,
                     abele_program **copies)
{
    const abele_grid_layout *layout = &grid->layout;
    const size_t halo = layout->halo, along = layout->blocks[dim], first_owner = part.owner * along;
    size_t at = ab_grid_coordinate(layout, dim, receiver);
    const size_t end = halo + extent_of(layout, dim, at);
    part.offsets++;
    for (size_t filled = 0; filled < halo; filled += part.extents[dim]) {
        if (!layout->periodic[dim] && at == (upward ? along - 1 : 0))
            return;
        at = (at + (upward ? 1 : along - 1)) % along;
        const size_t extent = extent_of(layout, dim, at), taken = AB_MIN(extent, halo - filled);
        part.owner = first_owner + at;
        part.extents[dim] = taken;
        part.from[dim] = upward ? halo : halo + extent - taken;
        part.to[dim] = upward ? end + filled : halo - filled - taken;
        add_copies(grid, receiver, dim + 1, part, copies);
    }
}

/* Adds the copies for all pieces that agree with `part` in the dimensions before `dim`. */
static void add_copies(const abele_grid *grid, size_t receiver, size_t dim, piece part,
                       abele_program **copies)
{
    const abele_grid_layout *layout = &grid->layout;
    if (dim == layout->rank) {
        if (part.offsets > 0)
            *copies = abele_program_append(
                *copies,
                abele_program_copy(box_in(grid->blocks[part.owner].with_halo, part.from, part.extents),
                                   box_in(grid->blocks[receiver].with_halo, part.to, part.extents)));
        return;
    }
    if (layout->corners || part.offsets == 0) {
        add_side(grid, receiver, dim, false, part, copies);
        add_side(grid, receiver, dim, true, part, copies);
    }
    const size_t at = ab_grid_coordinate(layout, dim, receiver);
    part.owner = part.owner * layout->blocks[dim] + at;
    part.extents[dim] = extent_of(layout, dim, at);
    part.from[dim] = part.to[dim] = layout->halo;
    add_copies(grid, receiver, dim + 1, part, copies);
}

abele_program *abele_grid_exchange(const abele_grid *grid)
{
    if (!ab_given(grid))
        return NULL;
    abele_program *copies = abele_program_sequence(0, NULL);
    for (size_t block = 0; block < grid->block_count; block++)
        add_copies(grid, block, 0, (piece){0}, &copies);
    char *name = ab_format("%s/halos", abele_tensor_name(grid->blocks->interior));
    copies = abele_program_named(copies, name);
    free(name);
    return copies;
}
