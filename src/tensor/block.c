#include "tensor/block.h"

#include "tensor/nest.h"
#include "tensor/pieces.h"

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

ab_block ab_block_turn_round(const ab_block *block, uint32_t variable, ab_axis axes[AB_MAX_AXES])
{
    ab_nest nest = ab_nest_of_places(block);
    return ab_nest_to_block(&nest, AB_TAG, variable, axes);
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

bool ab_block_collect(void *sink, const ab_block *block)
{
    ab_block_sink *into = sink;
    into->is_full = into->is_full || !ab_list_may_grow(into->blocks.count);
    if (!into->is_full)
        AB_PUSH(&into->blocks, ab_block_keep(block, into->arena));
    return !into->is_full;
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

bool ab_view_is_contiguous(const ab_view *view)
{
    ab_element first;
    int64_t stride;
    return view->count < 2 || (ab_view_is_strided(view, 1, &view->count, &first, &stride) && stride == 1);
}

/* The offset of the element at `place`. */
static int64_t offset_at(const ab_view *view, int64_t place)
{
    for (size_t b = 0; b < view->block_count && view->blocks[b].place <= place; b++) {
        const ab_block *block = &view->blocks[b];
        int64_t rest = place - block->place, offset = block->offset;
        for (uint32_t d = 0; d < block->rank && block->axes[d].place_stride > 0; d++) {
            const int64_t i = AB_MIN(rest / block->axes[d].place_stride, block->axes[d].extent - 1);
            rest -= i * block->axes[d].place_stride;
            offset += i * block->axes[d].stride;
        }
        if (rest == 0)
            return offset;
    }
    return 0;
}

static bool agrees(void *context, ab_nest *piece)
{
    (void)context;
    return ab_nest_channels_equal(piece, AB_TAG, AB_POSITION);
}

bool ab_view_is_strided(const ab_view *view, size_t rank, const size_t *shape, ab_element *first,
                        int64_t *strides)
{
    /* Guess the strides from the first element's neighbours, then hold every block to the guess. */
    *first = (ab_element){view->blocks->variable, view->blocks->offset};
    int64_t place_stride = 1;
    for (size_t d = rank; d-- > 0;) {
        strides[d] = shape[d] > 1 ? offset_at(view, place_stride) - first->offset : 0;
        place_stride *= (int64_t)shape[d];
        if (shape[d] > 1 && labs(strides[d]) > (int64_t)(ABELE_MAX_ELEMENTS / (shape[d] - 1)))
            return false;
    }
    for (size_t b = 0; b < view->block_count; b++) {
        const ab_nest places = ab_nest_of_places(&view->blocks[b]);
        if (view->blocks[b].variable != first->variable ||
            !ab_nest_translate(&places, rank, shape, strides, first->offset, agrees, NULL))
            return false;
    }
    return true;
}
