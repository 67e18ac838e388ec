/* Putting a view in memory order, which reordering and cloning are made of. */
#include "base/error.h"
#include "tensor/tensor.h"

#include <abele/binding.h>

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

void ab_blocks_order(ab_block_sink *pieces)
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
    AB_SORT(blocks, nested.blocks.count, ab_block_compare_elements);

    pieces->blocks.count = 0;
    for (size_t begin = 0, end; begin < nested.blocks.count; begin = end) {
        end = cluster_end(blocks, nested.blocks.count, begin);
        if (end == begin + 1)
            AB_PUSH(&pieces->blocks, blocks[begin]);
        else
            for (size_t b = begin; b < end; b++)
                collect_stretches(pieces, blocks[b]);
    }
    AB_SORT(pieces->blocks.items, pieces->blocks.count, ab_block_compare_elements);
    free(blocks);
}

int64_t ab_blocks_compact(ab_block *pieces, size_t count, ab_arena *arena, uint32_t variable, int64_t offset)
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

/* Collects the block, whose axes are in order of place, as pieces of consecutive places. */
static void collect_dense(ab_block_sink *sink, ab_block block)
{
    int64_t places = 1;
    uint32_t sparse = block.rank;
    while (sparse > 0 && block.axes[sparse - 1].place_stride == places)
        places *= block.axes[--sparse].extent;
    ab_block_each_inner(&block, sparse, ab_block_collect, sink);
}

/* The blocks' elements of `tensor`, one block after another. */
static const abele_tensor *pick_all(const abele_tensor *tensor, const ab_block *blocks, size_t count)
{
    const abele_tensor *flat = abele_tensor_flatten(tensor);
    const abele_tensor **parts = AB_NEW(const abele_tensor *, count);
    for (size_t b = 0; b < count; b++)
        parts[b] = ab_tensor_pick(flat, &blocks[b]);
    const abele_tensor *joined = count ? abele_tensor_concat(0, count, parts) : flat;
    free(parts);
    return joined;
}

const abele_tensor *ab_tensor_of_blocks(const abele_tensor *whole, const ab_block *blocks, size_t count)
{
    ab_arena arena = {0};
    ab_block_sink dense = {.arena = &arena};
    for (size_t b = 0; b < count; b++) {
        ab_nest nest = ab_nest_of_elements(&blocks[b]);
        ab_axis axes[AB_MAX_AXES];
        collect_dense(&dense, ab_nest_to_block(&nest, AB_TAG, blocks[b].variable, axes));
    }
    const size_t merged = ab_blocks_coalesce(dense.blocks.items, dense.blocks.count, &arena);
    const abele_tensor *view = pick_all(whole, dense.blocks.items, merged);
    free(dense.blocks.items);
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

    ab_arena arena = {0};
    const ab_view view = ab_tensor_lower(tensors[0], &arena);
    ab_block_sink pieces = {.arena = &arena};
    for (size_t b = 0; b < view.block_count; b++)
        AB_PUSH(&pieces.blocks, view.blocks[b]);
    ab_blocks_order(&pieces);

    /* The permutation picks the places of each piece in turn. */
    for (size_t b = 0; b < pieces.blocks.count; b++) {
        ab_block *piece = &pieces.blocks.items[b];
        ab_axis *axes = AB_ARENA_COPY(&arena, piece->axes, piece->rank);
        for (uint32_t d = 0; d < piece->rank; d++)
            axes[d].stride = axes[d].place_stride;
        piece->offset = piece->place;
        piece->axes = axes;
    }
    for (size_t i = 0; i < count; i++)
        tensors[i] = pick_all(tensors[i], pieces.blocks.items, pieces.blocks.count);
    free(pieces.blocks.items);
    ab_arena_free(&arena);
    return true;
}
