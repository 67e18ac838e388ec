#include "optimise/moves.h"

#include "tensor/nest.h"

#include <string.h>

bool ab_move_collect(void *sink, const ab_block *source)
{
    ab_move_sink *self = sink;
    AB_PUSH(&self->moves, (ab_move){ab_block_keep(source, self->arena), self->destination});
    return true;
}

static int compare_forms(const ab_move *a, const ab_move *b)
{
    if (a->destination != b->destination)
        return AB_COMPARE(a->destination, b->destination);
    if (a->source.variable != b->source.variable)
        return AB_COMPARE(a->source.variable, b->source.variable);
    if (a->source.rank != b->source.rank || a->source.rank == 0)
        return AB_COMPARE(a->source.rank, b->source.rank);
    return memcmp(a->source.axes, b->source.axes, a->source.rank * sizeof(ab_axis));
}

static int compare_sources(const void *a, const void *b)
{
    const ab_move *x = a, *y = b;
    const int order = compare_forms(x, y);
    return order ? order : ab_block_compare_elements(&x->source, &y->source);
}

static int compare_destinations(const void *a, const void *b)
{
    const ab_move *x = a, *y = b;
    const int order = compare_forms(x, y);
    return order ? order : ab_block_compare_places(&x->source, &y->source);
}

/* How many consecutive elements the block's pieces have on one side. */
static int64_t run_length(const ab_block *block, ab_move_side side)
{
    for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; axis++)
        if ((side == AB_SOURCE_SIDE ? axis->stride : axis->place_stride) == 1)
            return axis->extent;
    return 1;
}

static bool has_nested_places(const ab_block *block)
{
    int64_t span = 1;
    for (uint32_t d = block->rank; d-- > 0; span += (block->axes[d].extent - 1) * block->axes[d].place_stride)
        if (block->axes[d].place_stride < span)
            return false;
    return true;
}

/* Joins the first few of `count` moves, and returns how many. */
static size_t join_first(const ab_move *moves, size_t count, ab_move_side side, ab_arena *arena,
                         ab_move *joined)
{
    const ab_block *first = &moves->source;
    *joined = *moves;
    if (count == 1 || first->rank == AB_MAX_AXES)
        return 1;
    const int64_t stride = moves[1].source.offset - first->offset,
                  place_stride = moves[1].source.place - first->place;
    if ((side == AB_SOURCE_SIDE ? stride : place_stride) != run_length(first, side))
        return 1;
    size_t taken = 1;
    while (taken < count && compare_forms(moves, &moves[taken]) == 0 &&
           moves[taken].source.offset == first->offset + (int64_t)taken * stride &&
           moves[taken].source.place == first->place + (int64_t)taken * place_stride)
        taken++;
    if (taken == 1)
        return 1;

    ab_nest nest = ab_nest_of_elements(first);
    nest.loops[nest.rank++] = (ab_loop){(int64_t)taken, {place_stride, stride}};
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(&nest, AB_TAG, first->variable, axes);
    if (!has_nested_places(&block))
        return 1;
    joined->source = ab_block_keep(&block, arena);
    return taken;
}

void ab_moves_join(ab_move_sink *sink, size_t first, ab_move_side side)
{
    ab_move_list *list = &sink->moves;
    for (size_t before = SIZE_MAX; list->count > first + 1 && list->count < before;) {
        before = list->count;
        AB_SORT(list->items + first, before - first,
                side == AB_SOURCE_SIDE ? compare_sources : compare_destinations);
        list->count = first;
        for (size_t m = first; m < before;) {
            ab_move joined;
            m += join_first(list->items + m, before - m, side, sink->arena, &joined);
            list->items[list->count++] = joined;
        }
    }
}

ab_view ab_moves_view(const ab_move_list *moves, const ab_view *like, ab_arena *arena)
{
    ab_block *blocks = AB_ARENA_NEW(arena, ab_block, moves->count);
    for (size_t m = 0; m < moves->count; m++)
        blocks[m] = ab_block_keep(&moves->items[m].source, arena);
    AB_SORT(blocks, moves->count, ab_block_compare_places);
    return (ab_view){like->type, like->count, moves->count, blocks};
}
