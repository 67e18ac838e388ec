/* Putting a view in memory order, which reordering and cloning are made of. */
#include "base/error.h"
#include "tensor/pieces.h"
#include "tensor/tensor.h"

#include <abele/binding.h>

/* Consecutive pieces that take turns. With more than one row, the first axis of each piece counts the rows.
 */
typedef struct band_end {
    size_t end; /* of its pieces */
    int64_t rows;
} band_end;

typedef AB_ARRAY(band_end) band_list;

/* Blocks that interleave for fewer rows are taken apart, after which some pieces may merge. */
enum { FEWEST_ROWS_IN_BAND = 16 };

/* The block with ascending strides in falling order, after any that are zero. `*is_nested` tells whether
 * following those axes goes through memory in order. */
static ab_block in_memory_order(const ab_block *block, ab_arena *arena, bool *is_nested)
{
    ab_nest nest = ab_nest_of_elements(block);
    ab_axis sorted[AB_MAX_AXES], rotated[AB_MAX_AXES];
    ab_block ordered = ab_nest_to_block(&nest, AB_POSITION, block->variable, sorted);

    uint32_t moving = 0;
    int64_t span = 1;
    *is_nested = true;
    for (uint32_t d = ordered.rank; d-- > 0;)
        if (sorted[d].stride) {
            *is_nested &= sorted[d].stride >= span;
            span += (sorted[d].extent - 1) * sorted[d].stride;
            moving++;
        }
    for (uint32_t d = 0; d < ordered.rank; d++)
        rotated[d] = sorted[(d + moving) % ordered.rank];
    ordered.axes = rotated;
    return ab_block_keep(&ordered, arena);
}

static int64_t last_element(const ab_block *block)
{
    int64_t lowest, highest;
    ab_block_bounds(block, &lowest, &highest);
    return highest;
}

/* Collects the block as pieces of consecutive elements, whatever their places. */
static void collect_stretches(ab_block_sink *sink, ab_block block)
{
    const bool ends_in_stretch = block.rank && block.axes[block.rank - 1].stride == 1;
    const int64_t count = ab_block_count(&block) / (ends_in_stretch ? block.axes[block.rank - 1].extent : 1);
    sink->is_full = sink->is_full || !ab_blocks_fit("putting a view in memory order", (size_t)count);
    if (!sink->is_full)
        ab_block_each_inner(&block, block.rank - ends_in_stretch, ab_block_collect, sink);
}

/* The end of the cluster of blocks, from `begin` on, whose bounds overlap. */
static size_t cluster_end(const ab_block *blocks, size_t count, size_t begin)
{
    int64_t last = last_element(&blocks[begin]);
    size_t end = begin + 1;
    for (; end < count && blocks[end].variable == blocks[begin].variable && blocks[end].offset <= last; end++)
        last = AB_MAX(last, last_element(&blocks[end]));
    return end;
}

/* ---- Bands ---- */

/* Sorts the pieces since the last band, and makes them one. */
static void end_band(band_list *bands, ab_blocks *pieces, int64_t rows)
{
    const size_t begin = bands->count ? bands->items[bands->count - 1].end : 0;
    if (pieces->count == begin)
        return;
    AB_SORT(pieces->items + begin, pieces->count - begin, ab_block_compare_elements);
    AB_PUSH(bands, (band_end){pieces->count, rows});
}

static ab_block first_row(const ab_block *block)
{
    return (ab_block){block->variable, block->rank - 1, block->offset, block->place, block->axes + 1};
}

/* The block, of fewer than the most axes, repeated along `rows`. */
static ab_block in_rows(ab_block block, ab_axis rows, ab_arena *arena)
{
    ab_axis *axes = AB_ARENA_NEW(arena, ab_axis, block.rank + 1);
    axes[0] = rows;
    for (uint32_t d = 0; d < block.rank; d++)
        axes[d + 1] = block.axes[d];
    return (ab_block){block.variable, block.rank + 1, block.offset, block.place, axes};
}

/* Cuts memory into rows from the first block's offset on. Returns their length if the first axis of every
 * block steps from one row to the next, and else 0. */
static int64_t common_row_length(const ab_block *blocks, size_t count)
{
    const int64_t length = blocks->rank ? blocks->axes->stride : 0;
    int64_t most_rows = 0;
    for (const ab_block *block = blocks; block < blocks + count; block++) {
        if (length == 0 || block->rank == 0 || block->axes->stride != length)
            return 0;
        const ab_block row = first_row(block);
        if ((last_element(&row) - blocks->offset) / length != (row.offset - blocks->offset) / length)
            return 0;
        most_rows = AB_MAX(most_rows, block->axes->extent);
    }
    return most_rows >= FEWEST_ROWS_IN_BAND ? length : 0;
}

/* Collects `rows` rows of the block, after `skipped` of them, as pieces that are contiguous in each row. */
static void collect_rows(ab_block_sink *sink, const ab_block *block, int64_t skipped, int64_t rows)
{
    const ab_axis step = {rows, block->axes->stride, block->axes->place_stride};
    ab_block row = first_row(block);
    row.offset += skipped * step.stride;
    row.place += skipped * step.place_stride;
    const size_t first = sink->blocks.count;
    collect_stretches(sink, row);
    for (size_t p = first; rows > 1 && p < sink->blocks.count; p++)
        sink->blocks.items[p] = in_rows(sink->blocks.items[p], step, sink->arena);
}

/* Makes a band wherever the same blocks are in consecutive rows. They are in order of offset. */
static void collect_bands(ab_block_sink *sink, band_list *bands, const ab_block *blocks, size_t count,
                          int64_t length)
{
    typedef struct member {
        const ab_block *block;
        int64_t begin, end; /* its rows */
    } member;
    member *members = AB_NEW(member, count);
    size_t member_count = 0, next = 0;
    for (int64_t row = 0, end = INT64_MAX; (next < count || member_count > 0) && !sink->is_full;
         row = end, end = INT64_MAX) {
        for (; next < count && (blocks[next].offset - blocks->offset) / length == row; next++)
            members[member_count++] = (member){&blocks[next], row, row + blocks[next].axes->extent};
        if (next < count)
            end = (blocks[next].offset - blocks->offset) / length;
        for (size_t m = 0; m < member_count; m++)
            end = AB_MIN(end, members[m].end);

        size_t kept = 0;
        for (size_t m = 0; m < member_count; m++) {
            collect_rows(sink, members[m].block, row - members[m].begin, end - row);
            if (members[m].end > end)
                members[kept++] = members[m];
        }
        member_count = kept;
        end_band(bands, &sink->blocks, end - row);
    }
    free(members);
}

/* Replaces the blocks by pieces that go through memory in order: band by band, then row by row, then piece by
 * piece, and then along their axes. An axis that repeats elements comes first, and pieces of one row whose
 * bounds overlap are contiguous there. Places keep their meaning. Free the bands' `items`.
 * If they are too many, that is recorded, none is left and `is_full` is set. */
static band_list order_pieces(ab_block_sink *pieces)
{
    ab_block_sink nested = {.arena = pieces->arena};
    for (size_t b = 0; b < pieces->blocks.count; b++) {
        bool is_nested;
        const ab_block block = in_memory_order(&pieces->blocks.items[b], pieces->arena, &is_nested);
        if (is_nested)
            AB_PUSH(&nested.blocks, block);
        else
            collect_stretches(&nested, block);
    }
    ab_block *blocks = nested.blocks.items;
    pieces->is_full |= nested.is_full;
    if (!pieces->is_full)
        AB_SORT(blocks, nested.blocks.count, ab_block_compare_elements);

    band_list bands = {0};
    pieces->blocks.count = 0;
    for (size_t begin = 0, end; begin < nested.blocks.count && !pieces->is_full; begin = end) {
        end = cluster_end(blocks, nested.blocks.count, begin);
        if (end == begin + 1) {
            AB_PUSH(&pieces->blocks, blocks[begin]);
            continue;
        }
        const int64_t length = common_row_length(blocks + begin, end - begin);
        if (length > 1) {
            end_band(&bands, &pieces->blocks, 1);
            collect_bands(pieces, &bands, blocks + begin, end - begin, length);
        } else {
            for (size_t b = begin; b < end; b++)
                collect_stretches(pieces, blocks[b]);
        }
    }
    if (pieces->is_full)
        bands.count = pieces->blocks.count = 0;
    end_band(&bands, &pieces->blocks, 1);
    free(blocks);
    return bands;
}

/* ---- Closing gaps ---- */

static int64_t compact_row(ab_block *pieces, size_t count, ab_arena *arena, uint32_t variable, int64_t offset)
{
    for (size_t begin = 0, end; begin < count; begin = end) {
        end = cluster_end(pieces, count, begin);
        const int64_t shift = offset - pieces[begin].offset;
        for (ab_block *piece = pieces + begin; piece < pieces + end; piece++) {
            ab_axis *axes = AB_ARENA_COPY(arena, piece->axes, piece->rank);
            int64_t size = 1;
            for (uint32_t d = piece->rank; d-- > 0 && axes[d].stride;) {
                axes[d].stride = size;
                size *= axes[d].extent;
            }
            *piece = (ab_block){variable, piece->rank, piece->offset + shift, piece->place, axes};
            offset = AB_MAX(offset, piece->offset + size);
        }
    }
    return offset;
}

int64_t ab_blocks_compact(ab_block_sink *pieces, uint32_t variable, int64_t offset)
{
    const band_list bands = order_pieces(pieces);
    for (size_t b = 0, begin = 0; b < bands.count; begin = bands.items[b++].end) {
        const int64_t rows = bands.items[b].rows;
        const size_t count = bands.items[b].end - begin;
        ab_block *band = pieces->blocks.items + begin, *row = AB_NEW(ab_block, count);
        for (size_t p = 0; p < count; p++)
            row[p] = rows > 1 ? first_row(&band[p]) : band[p];
        const int64_t length = compact_row(row, count, pieces->arena, variable, offset) - offset;
        for (size_t p = 0; p < count; p++)
            band[p] =
                rows > 1 ? in_rows(row[p], (ab_axis){rows, length, band[p].axes->place_stride}, pieces->arena)
                         : row[p];
        offset += rows * length;
        free(row);
    }
    free(bands.items);
    return offset;
}

/* ---- Views of pieces ---- */

/* The block of variable 0 whose elements are this one's places, and the other way round. */
static ab_block swap_sides(const ab_block *block, ab_arena *arena)
{
    ab_axis *axes = AB_ARENA_NEW(arena, ab_axis, block->rank);
    for (uint32_t d = 0; d < block->rank; d++)
        axes[d] = (ab_axis){block->axes[d].extent, block->axes[d].place_stride, block->axes[d].stride};
    return (ab_block){0, block->rank, block->place, block->offset, axes};
}

/* The pieces' elements of `tensor`, in the order of the bands. */
static const abele_tensor *pick_all(const abele_tensor *tensor, const ab_block *pieces,
                                    const band_list *bands)
{
    const abele_tensor *flat = abele_tensor_flatten(tensor);
    AB_ARRAY(const abele_tensor *) parts = {0};
    for (size_t b = 0, p = 0; b < bands->count; b++) {
        const size_t first = parts.count, rows = (size_t)bands->items[b].rows;
        for (; p < bands->items[b].end; p++) {
            const abele_tensor *part = ab_tensor_pick(flat, &pieces[p]);
            AB_PUSH(&parts,
                    rows > 1 ? abele_tensor_reshape(part, ABELE_DIMS(rows, part->count / rows)) : part);
        }
        if (rows > 1) {
            const abele_tensor *band = ab_tensor_concat(1, parts.count - first, parts.items + first);
            parts.count = first;
            AB_PUSH(&parts, abele_tensor_flatten(band));
        }
    }
    const abele_tensor *joined = parts.count ? ab_tensor_concat(0, parts.count, parts.items) : flat;
    free(parts.items);
    return joined;
}

const abele_tensor *ab_tensor_of_blocks(const abele_tensor *whole, const ab_block *blocks, size_t count)
{
    /* With their sides swapped, memory order is the order of places. */
    ab_arena arena = {0};
    ab_block_sink sink = {.arena = &arena};
    for (size_t b = 0; b < count; b++)
        AB_PUSH(&sink.blocks, swap_sides(&blocks[b], &arena));
    const band_list bands = order_pieces(&sink);

    ab_block *pieces = sink.blocks.items;
    for (size_t b = 0, p = 0, kept = 0; b < bands.count; b++) {
        const size_t first = kept;
        for (; p < bands.items[b].end; p++)
            pieces[kept++] = swap_sides(&pieces[p], &arena);
        if (bands.items[b].rows == 1)
            kept = first + ab_blocks_coalesce(pieces + first, kept - first, &arena);
        bands.items[b].end = kept;
    }
    const abele_tensor *view = sink.is_full ? NULL : pick_all(whole, pieces, &bands);
    free(bands.items);
    free(pieces);
    ab_arena_free(&arena);
    return view;
}

bool abele_tensor_reorder(size_t count, const abele_tensor **tensors)
{
    if (count == 0 || !ab_given(tensors))
        return count == 0;
    for (size_t i = 0; i < count; i++) {
        if (!ab_given(tensors[i]))
            return false;
        if (tensors[i]->count != tensors[0]->count)
            return ab_fail(ABELE_ERROR_SHAPE, "reorder: %s has %zu elements, but %s has %zu",
                           ab_tensor_phrase(tensors[i]).text, tensors[i]->count,
                           ab_tensor_phrase(tensors[0]).text, tensors[0]->count);
    }
    if (!ab_tensor_pieces_fit("reorder", tensors[0]))
        return false;

    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensors[0], &arena);
    ab_block_sink pieces = {.arena = &arena};
    for (size_t b = 0; b < view.block_count; b++)
        AB_PUSH(&pieces.blocks, view.blocks[b]);
    const band_list bands = order_pieces(&pieces);

    /* The permutation picks the places of each piece in turn. */
    for (size_t b = 0; b < pieces.blocks.count; b++)
        pieces.blocks.items[b] = swap_sides(&pieces.blocks.items[b], &arena);
    for (size_t i = 0; i < count && !pieces.is_full; i++)
        tensors[i] = pick_all(tensors[i], pieces.blocks.items, &bands);
    free(bands.items);
    free(pieces.blocks.items);
    ab_arena_free(&arena);
    return !pieces.is_full;
}
