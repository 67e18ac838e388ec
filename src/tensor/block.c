#include "tensor/block.h"

int64_t ab_block_count(const ab_block *block)
{
    int64_t count = 1;
    for (uint32_t d = 0; d < block->rank; d++)
        count *= block->axes[d].extent;
    return count;
}

void ab_block_bounds(const ab_block *block, int64_t *lowest, int64_t *highest)
{
    *lowest = *highest = block->offset;
    for (uint32_t d = 0; d < block->rank; d++) {
        const int64_t reach = (block->axes[d].extent - 1) * block->axes[d].stride;
        *(reach < 0 ? lowest : highest) += reach;
    }
}

bool ab_block_is_contiguous(const ab_block *block)
{
    return block->rank == 0 ||
           (block->rank == 1 && block->axes->stride == 1 && block->axes->place_stride == 1);
}

ab_block ab_block_keep(const ab_block *block, ab_arena *arena)
{
    ab_block kept = *block;
    kept.axes = block->rank ? AB_ARENA_COPY(arena, block->axes, block->rank) : NULL;
    return kept;
}

bool ab_block_each_inner(const ab_block *block, uint32_t outer, ab_block_visitor *visit, void *context)
{
    if (outer == 0)
        return visit(context, block);
    ab_block inner = {block->variable, block->rank - 1, block->offset, block->place, block->axes + 1};
    for (int64_t i = 0; i < block->axes->extent; i++) {
        if (!ab_block_each_inner(&inner, outer - 1, visit, context))
            return false;
        inner.offset += block->axes->stride;
        inner.place += block->axes->place_stride;
    }
    return true;
}

static bool ends_in_run(const ab_block *block)
{
    const uint32_t last = block->rank - 1;
    return block->rank && block->axes[last].stride == 1 && block->axes[last].place_stride == 1;
}

bool ab_block_each_run(const ab_block *block, ab_block_visitor *visit, void *context)
{
    return ab_block_each_inner(block, block->rank - ends_in_run(block), visit, context);
}

int64_t ab_block_run_count(const ab_block *block)
{
    return ab_block_count(block) / (ends_in_run(block) ? block->axes[block->rank - 1].extent : 1);
}

int ab_block_compare_places(const void *a, const void *b)
{
    return AB_COMPARE(((const ab_block *)a)->place, ((const ab_block *)b)->place);
}

int ab_block_compare_elements(const void *a, const void *b)
{
    const ab_block *x = a, *y = b;
    if (x->variable != y->variable)
        return AB_COMPARE(x->variable, y->variable);
    return x->offset != y->offset ? AB_COMPARE(x->offset, y->offset) : AB_COMPARE(x->place, y->place);
}

ab_view ab_view_of_range(ab_arena *arena, abele_type type, uint32_t variable, int64_t offset, size_t count)
{
    const ab_block block =
        ab_block_keep(&(ab_block){variable, count > 1, offset, 0, &(ab_axis){(int64_t)count, 1, 1}}, arena);
    return (ab_view){type, count, count > 0, AB_ARENA_COPY(arena, &block, 1)};
}

int64_t ab_place_span(const ab_axis *axes, uint32_t rank)
{
    int64_t span = 1;
    for (uint32_t d = 0; d < rank; d++)
        span += (axes[d].extent - 1) * axes[d].place_stride;
    return span;
}
