#include "optimise/moves.h"

#include "tensor/nest.h"
#include "tensor/region.h"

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

bool ab_block_ignore(void *context, const ab_block *block)
{
    (void)context, (void)block;
    return true;
}

static bool stop(void *context, const ab_block *block)
{
    return !ab_block_ignore(context, block);
}

/* Narrows the nest of a block with nested places to the box that has these two places as its corners. */
static bool narrow_to_corners(ab_nest *nest, const ab_block *block, int64_t lowest, int64_t highest)
{
    int64_t begins[AB_MAX_AXES], ends[AB_MAX_AXES];
    lowest -= block->place;
    highest -= block->place;
    for (uint32_t d = 0; d < block->rank; d++) {
        begins[d] = lowest / block->axes[d].place_stride;
        ends[d] = highest / block->axes[d].place_stride + 1;
        lowest %= block->axes[d].place_stride;
        highest %= block->axes[d].place_stride;
        if (begins[d] >= ends[d])
            return false;
    }
    for (uint32_t d = block->rank; d-- > 0;)
        ab_nest_narrow(nest, d, begins[d], ends[d] - begins[d]);
    return true;
}

/* Dividing cuts off the first and last rows wherever the region's bounds fall within them. */
void ab_move_collect_within(ab_move_sink *sink, const ab_block *source, const ab_block *region)
{
    const size_t first = sink->moves.count;
    ab_block_divide(source, region, ab_move_collect, NULL, sink);
    if (sink->moves.count < first + 2 || !has_nested_places(source))
        return;
    int64_t lowest = INT64_MAX, highest = 0, count = 0;
    for (size_t m = first; m < sink->moves.count; m++) {
        const ab_nest piece = ab_nest_of_elements(&sink->moves.items[m].source);
        int64_t low, high;
        ab_nest_range(&piece, AB_TAG, &low, &high);
        lowest = AB_MIN(lowest, low);
        highest = AB_MAX(highest, high);
        count += ab_block_count(&sink->moves.items[m].source);
    }
    ab_nest nest = ab_nest_of_elements(source);
    if (!narrow_to_corners(&nest, source, lowest, highest))
        return;
    ab_axis axes[AB_MAX_AXES];
    const ab_block box = ab_nest_to_block(&nest, AB_TAG, source->variable, axes);
    if (ab_block_count(&box) == count && ab_block_divide(&box, region, ab_block_ignore, stop, NULL)) {
        sink->moves.count = first;
        ab_move_collect(sink, &box);
    }
}

/* Joins the first few of `count` moves, and returns how many. They may be up to `gap` elements apart. */
static size_t join_first(const ab_move *moves, size_t count, ab_move_side side, int64_t gap, ab_arena *arena,
                         ab_move *joined)
{
    const ab_block *first = &moves->source;
    *joined = *moves;
    if (count == 1 || first->rank == AB_MAX_AXES)
        return 1;
    const int64_t stride = moves[1].source.offset - first->offset,
                  place_stride = moves[1].source.place - first->place;
    const int64_t apart = side == AB_SOURCE_SIDE ? stride : place_stride;
    if (apart != run_length(first, side) && (apart < 1 || apart > gap))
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

static void join(ab_move_sink *sink, size_t first, ab_move_side side, int64_t gap)
{
    ab_move_list *list = &sink->moves;
    for (size_t before = SIZE_MAX; list->count > first + 1 && list->count < before;) {
        before = list->count;
        AB_SORT(list->items + first, before - first,
                side == AB_SOURCE_SIDE ? compare_sources : compare_destinations);
        list->count = first;
        for (size_t m = first; m < before;) {
            ab_move joined;
            m += join_first(list->items + m, before - m, side, gap, sink->arena, &joined);
            list->items[list->count++] = joined;
        }
    }
}

void ab_moves_join(ab_move_sink *sink, size_t first, ab_move_side side)
{
    enum { WIDEST_GAP = 4 }; /* as between lanes that are neighbours in an outer dimension */
    join(sink, first, side, 0);
    join(sink, first, side, WIDEST_GAP);
}

static int compare_strides(const ab_move *a, const ab_move *b)
{
    int order = compare_forms(&(ab_move){{.variable = a->source.variable}, a->destination},
                              &(ab_move){{.variable = b->source.variable}, b->destination});
    order = order ? order : AB_COMPARE(a->source.rank, b->source.rank);
    for (uint32_t d = 0; !order && d < a->source.rank; d++) {
        const ab_axis *x = &a->source.axes[d], *y = &b->source.axes[d];
        order = x->stride != y->stride ? AB_COMPARE(x->stride, y->stride)
                                       : AB_COMPARE(x->place_stride, y->place_stride);
    }
    return order;
}

static int compare_lanes(const void *a, const void *b)
{
    const ab_move *x = a, *y = b;
    const int order = compare_strides(x, y);
    return order ? order : ab_block_compare_places(&x->source, &y->source);
}

/* Cuts a move down to these extents, and appends what is cut off. */
static void trim(ab_move_sink *sink, size_t number, const int64_t *extents)
{
    const ab_move move = sink->moves.items[number];
    ab_nest kept = ab_nest_of_elements(&move.source);
    ab_axis axes[AB_MAX_AXES];
    sink->destination = move.destination;
    for (uint32_t d = 0; d < kept.rank; d++) {
        if (kept.loops[d].extent == extents[d])
            continue;
        ab_nest rest = kept;
        ab_nest_narrow(&rest, d, extents[d], rest.loops[d].extent - extents[d]);
        const ab_block block = ab_nest_to_block(&rest, AB_TAG, move.source.variable, axes);
        ab_move_collect(sink, &block);
        kept.loops[d].extent = extents[d];
    }
    const ab_block block = ab_nest_to_block(&kept, AB_TAG, move.source.variable, axes);
    sink->moves.items[number].source = ab_block_keep(&block, sink->arena);
}

void ab_moves_even_out(ab_move_sink *sink)
{
    const size_t count = sink->moves.count;
    AB_SORT(sink->moves.items, count, compare_lanes);
    for (size_t begin = 0, end; begin < count; begin = end) {
        const ab_move *moves = sink->moves.items;
        int64_t extents[AB_MAX_AXES] = {0};
        for (end = begin; end < count && compare_strides(&moves[begin], &moves[end]) == 0 &&
                          moves[end].source.offset == moves[begin].source.offset + (int64_t)(end - begin) &&
                          moves[end].source.place == moves[begin].source.place + (int64_t)(end - begin);
             end++)
            for (uint32_t d = 0; d < moves[end].source.rank; d++) {
                const int64_t extent = moves[end].source.axes[d].extent;
                extents[d] = end == begin ? extent : AB_MIN(extents[d], extent);
            }
        for (size_t m = begin; m < end && end > begin + 1; m++)
            trim(sink, m, extents);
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
