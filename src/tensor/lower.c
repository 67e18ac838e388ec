/* Lowering a view to blocks.
 *
 * A nest of places is pushed down through the view. Strides translate it; a join cuts it at the ends of its
 * parts and sends each piece on to its part. Only the parts that the nest reaches are looked at, so a small
 * slice of a large concatenation is cheap. */
#include "tensor/tensor.h"

#include <string.h>

/* Unrelated strides can cut one task into millions. Past so many, each is finished at once rather than kept,
 * which takes stack, and so is done only a few levels deep. */
enum { MOST_PENDING = 1024, MOST_NESTED = 8 };

typedef struct task {
    const abele_tensor *tensor;
    bool is_translated; /* the positions are already in the tensor's source */
    ab_nest nest;
} task;

typedef struct resolver {
    AB_ARRAY(task) pending;
    const abele_tensor *tensor; /* of the task in hand */
    size_t part;
    unsigned nesting;
    ab_part_visitor *visit_part; /* or NULL */
    ab_block_visitor *visit;
    void *context;
} resolver;

static int64_t row_width(const ab_join *join)
{
    return join->parts[join->count - 1].end;
}

static bool resolve(resolver self, task next);

static bool add_task(resolver *self, const abele_tensor *tensor, bool is_translated, const ab_nest *nest)
{
    if (self->pending.count >= MOST_PENDING && self->nesting < MOST_NESTED)
        return resolve((resolver){.nesting = self->nesting + 1,
                                  .visit_part = self->visit_part,
                                  .visit = self->visit,
                                  .context = self->context},
                       (task){tensor, is_translated, *nest});
    AB_PUSH(&self->pending, (task){tensor, is_translated, *nest});
    return true;
}

static bool enter_part(void *context, ab_nest *piece)
{
    resolver *self = context;
    const ab_join *join = self->tensor->join;
    const int64_t begin = self->part ? join->parts[self->part - 1].end : 0;
    const int64_t width = row_width(join), part_width = join->parts[self->part].end - begin;

    /* The working channel is the column, so position - column is a whole number of rows. */
    for (uint32_t d = 0; d <= piece->rank; d++) {
        int64_t *value = d < piece->rank ? piece->loops[d].step : piece->base;
        value[AB_POSITION] =
            (value[AB_POSITION] - value[AB_WORKING]) / width * part_width + value[AB_WORKING];
    }
    piece->base[AB_POSITION] -= begin;
    const abele_tensor *part = join->parts[self->part].tensor;
    return self->visit_part ? self->visit_part(self->context, part, piece)
                            : add_task(self, part, false, piece);
}

static bool postpone(void *context, ab_nest *piece)
{
    resolver *self = context;
    return add_task(self, self->tensor, true, piece);
}

/* Sends what lies in the last part that the piece reaches to that part, and leaves the rest for later. */
static bool peel_part(void *context, ab_nest *piece)
{
    resolver *self = context;
    const ab_join *join = self->tensor->join;
    ab_nest_remainder(piece, AB_WORKING, AB_POSITION, row_width(join));
    int64_t lowest, highest;
    ab_nest_range(piece, AB_WORKING, &lowest, &highest);

    size_t low = 0, high = join->count - 1;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (join->parts[middle].end > highest)
            high = middle;
        else
            low = middle + 1;
    }
    self->part = low;
    return ab_nest_clip(piece, AB_WORKING, low ? join->parts[low - 1].end : 0, join->parts[low].end,
                        enter_part, postpone, self);
}

static bool enter_source(void *context, ab_nest *piece)
{
    resolver *self = context;
    if (self->tensor->join)
        return ab_nest_split(piece, AB_POSITION, row_width(self->tensor->join), peel_part, self);
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(piece, AB_TAG, self->tensor->variable, axes);
    return self->visit(self->context, &block);
}

static bool resolve(resolver self, task next)
{
    bool going_on;
    for (;;) {
        const abele_tensor *at = self.tensor = next.tensor;
        going_on = next.is_translated ? enter_source(&self, &next.nest)
                                      : ab_nest_translate(&next.nest, at->rank, at->shape, at->strides,
                                                          at->offset, enter_source, &self);
        if (!going_on || self.pending.count == 0)
            break;
        next = self.pending.items[--self.pending.count];
    }
    free(self.pending.items);
    return going_on;
}

static bool finish_at_once(void *context, ab_nest *piece)
{
    const resolver *self = context;
    return resolve(*self, (task){self->tensor, true, *piece});
}

bool ab_tensor_resolve_once(const abele_tensor *tensor, const ab_nest *places, ab_piece_sample *sample,
                            ab_part_visitor *visit_part, ab_block_visitor *visit, void *context)
{
    resolver self = {.tensor = tensor, .visit_part = visit_part, .visit = visit, .context = context};
    return ab_nest_translate_sample(places, tensor->rank, tensor->shape, tensor->strides, tensor->offset,
                                    sample, finish_at_once, &self);
}

bool ab_tensor_resolve(const abele_tensor *tensor, const ab_nest *places, ab_block_visitor *visit,
                       void *context)
{
    return resolve((resolver){.visit = visit, .context = context}, (task){tensor, false, *places});
}

bool ab_tensor_each_block(const abele_tensor *tensor, ab_block_visitor *visit, void *context)
{
    const ab_nest places = ab_nest_of_range(0, 0, (int64_t)tensor->count);
    return tensor->count == 0 || ab_tensor_resolve(tensor, &places, visit, context);
}

/* ---- Coalescing ---- */

static bool same_axes(const ab_block *a, const ab_block *b)
{
    return a->variable == b->variable && a->rank == b->rank &&
           (a->rank == 0 || memcmp(a->axes, b->axes, a->rank * sizeof *a->axes) == 0);
}

static ab_block keep_nest(ab_nest *nest, uint32_t variable, ab_arena *arena)
{
    ab_axis axes[AB_MAX_AXES];
    const ab_block block = ab_nest_to_block(nest, AB_TAG, variable, axes);
    return ab_block_keep(&block, arena);
}

/* Merges the blocks that are the same but for an even step, from the first on, into `*merged`. Returns how
 * many it took. A few unrelated blocks would fit some step too, and give every block of an irregular gather a
 * shape of its own, so it takes at least four or only one. */
static size_t merge_repeats(const ab_block *blocks, size_t count, ab_block *merged, ab_arena *arena)
{
    enum { FEWEST = 4 };
    *merged = *blocks;
    if (count < FEWEST || blocks->rank == AB_MAX_AXES)
        return 1;
    const int64_t stride = blocks[1].offset - blocks->offset, place_stride = blocks[1].place - blocks->place;
    size_t taken = 1;
    while (taken < count && same_axes(blocks, &blocks[taken]) &&
           blocks[taken].offset - blocks[taken - 1].offset == stride &&
           blocks[taken].place - blocks[taken - 1].place == place_stride)
        taken++;
    if (taken < FEWEST)
        return 1;

    /* The places must stay nested: the new axis goes outside some axes and inside the others. */
    uint32_t outer = 0;
    while (outer < blocks->rank && blocks->axes[outer].place_stride > place_stride)
        outer++;
    if (place_stride < ab_place_span(blocks->axes + outer, blocks->rank - outer))
        return 1;
    for (uint32_t d = 0; d < outer; d++)
        if (blocks->axes[d].place_stride <
            ab_place_span(blocks->axes + d + 1, blocks->rank - d - 1) + (int64_t)(taken - 1) * place_stride)
            return 1;

    ab_nest nest = ab_nest_of_elements(blocks);
    nest.loops[nest.rank++] = (ab_loop){(int64_t)taken, {place_stride, stride}};
    *merged = keep_nest(&nest, blocks->variable, arena);
    return taken;
}

/* Likewise for contiguous blocks that follow on from each other. */
static size_t merge_runs(const ab_block *blocks, size_t count, ab_block *merged, ab_arena *arena)
{
    size_t taken = 0;
    int64_t length = 0;
    while (taken < count && ab_block_is_contiguous(&blocks[taken]) &&
           blocks[taken].variable == blocks->variable && blocks[taken].offset == blocks->offset + length &&
           blocks[taken].place == blocks->place + length)
        length += ab_block_count(&blocks[taken++]);
    if (taken < 2) {
        *merged = *blocks;
        return 1;
    }
    ab_nest nest = ab_nest_of_range(blocks->offset, blocks->place, length);
    *merged = keep_nest(&nest, blocks->variable, arena);
    return taken;
}

static size_t merge_all(ab_block *blocks, size_t count, ab_arena *arena,
                        size_t (*merge)(const ab_block *, size_t, ab_block *, ab_arena *))
{
    size_t kept = 0;
    for (size_t b = 0; b < count;) {
        ab_block merged;
        b += merge(blocks + b, count - b, &merged, arena);
        blocks[kept++] = merged;
    }
    return kept;
}

size_t ab_blocks_coalesce(ab_block *blocks, size_t count, ab_arena *arena)
{
    AB_SORT(blocks, count, ab_block_compare_places);
    for (size_t before = SIZE_MAX; count > 1 && count < before;) {
        before = count;
        count = merge_all(blocks, merge_all(blocks, count, arena, merge_runs), arena, merge_repeats);
    }
    return count;
}

/* The tensors were counted when they were taken in, so nothing is refused here. */
static bool keep_block(void *sink, const ab_block *block)
{
    ab_block_sink *into = sink;
    AB_PUSH(&into->blocks, ab_block_keep(block, into->arena));
    return true;
}

ab_view ab_tensors_lower(abele_type type, size_t count, const abele_tensor *const *tensors, ab_arena *arena)
{
    ab_block_sink sink = {.arena = arena};
    ab_view view = {.type = type};
    for (size_t i = 0; i < count; i++) {
        const ab_nest places = ab_nest_of_range(0, (int64_t)view.count, (int64_t)tensors[i]->count);
        if (tensors[i]->count)
            ab_tensor_resolve(tensors[i], &places, keep_block, &sink);
        view.count += tensors[i]->count;
    }
    view.block_count = ab_blocks_coalesce(sink.blocks.items, sink.blocks.count, arena);
    view.blocks = AB_ARENA_COPY(arena, sink.blocks.items, view.block_count);
    free(sink.blocks.items);
    return view;
}
