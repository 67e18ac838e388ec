/* A place lies in a block if its distance from the block's first has digits, in the block's place strides,
 * that are all below the extents. Cutting a nest at the ends of each digit's range leaves pieces on which the
 * digits, and so the elements, are affine. Further cuts of a piece keep that true. */
#include "tensor/view_index.h"

#include <string.h>

/* So many blocks are searched one by one. */
enum { FEW_BLOCKS = 4 };

static bool has_digits(const ab_block *block)
{
    for (uint32_t d = 0; d < block->rank; d++)
        if (block->axes[d].place_stride < ab_place_span(block->axes + d + 1, block->rank - d - 1))
            return false;
    return true;
}

static bool collect_with_digits(void *sink, const ab_block *block)
{
    ab_nest nest = ab_nest_of_elements(block);
    ab_axis axes[AB_MAX_AXES];
    const ab_block sorted = ab_nest_to_block(&nest, AB_TAG, block->variable, axes);
    return has_digits(&sorted) ? ab_block_collect(sink, &sorted)
                               : ab_block_each_inner(&sorted, 1, collect_with_digits, sink);
}

ab_view_index ab_view_index_create(const ab_block *blocks, size_t count, ab_arena *arena)
{
    ab_view_index index = {count, blocks, NULL};
    bool are_ready = true;
    for (size_t b = 0; b < count && are_ready; b++)
        are_ready = has_digits(&blocks[b]);
    if (!are_ready) {
        ab_block_sink sink = {.arena = arena};
        for (size_t b = 0; b < count; b++)
            collect_with_digits(&sink, &blocks[b]);
        index = (ab_view_index){sink.blocks.count, AB_ARENA_COPY(arena, sink.blocks.items, sink.blocks.count),
                                NULL};
        free(sink.blocks.items);
    }
    if (index.count <= FEW_BLOCKS)
        return index;

    ab_regions regions = {0};
    for (size_t b = 0; b < index.count; b++) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block places = ab_block_turn_round(&index.blocks[b], 0, axes);
        ab_regions_add(&regions, arena, &places, b);
    }
    index.places = ab_region_index_create(regions.items, regions.count);
    free(regions.items);
    return index;
}

void ab_view_index_destroy(ab_view_index *index)
{
    if (index->places)
        ab_region_index_destroy(index->places);
}

/* ---- Cutting a nest at the blocks ---- */

typedef bool piece_visitor(void *context, const ab_nest *piece, const ab_block *block);

typedef struct cutter {
    const ab_view_index *index;
    const ab_nest *nest;
    piece_visitor *visit;
    void *context;
    const ab_block *block;
    uint32_t axis; /* the first whose digit is still in the working channel */
} cutter;

static bool clip_digits(cutter *self, const ab_nest *nest);

static bool drop_digit(void *context, ab_nest *piece)
{
    cutter rest = *(const cutter *)context;
    ab_nest_remainder(piece, AB_WORKING, AB_WORKING, rest.block->axes[rest.axis++].place_stride);
    return clip_digits(&rest, piece);
}

static bool split_digit(void *context, ab_nest *piece)
{
    const cutter *self = context;
    if (self->axis == self->block->rank || self->block->axes[self->axis].place_stride == 1)
        return self->visit(self->context, piece, self->block);
    return ab_nest_split(piece, AB_WORKING, self->block->axes[self->axis].place_stride, drop_digit, context);
}

static bool clip_digits(cutter *self, const ab_nest *nest)
{
    const uint32_t left = self->block->rank - self->axis;
    return ab_nest_clip(nest, AB_WORKING, 0, left ? ab_place_span(self->block->axes + self->axis, left) : 1,
                        split_digit, NULL, self);
}

static bool cut_at_block(cutter *self, size_t number)
{
    self->block = &self->index->blocks[number];
    ab_nest nest = *self->nest;
    ab_nest_assign(&nest, AB_WORKING, AB_POSITION, -self->block->place);
    return clip_digits(self, &nest);
}

static bool cut_at_region(void *context, const ab_region *region)
{
    return cut_at_block(context, region->owner);
}

static bool cut(const ab_view_index *index, const ab_nest *nest, piece_visitor *visit, void *context)
{
    cutter self = {index, nest, visit, context, NULL, 0};
    if (index->places) {
        ab_axis axes[AB_MAX_AXES];
        const ab_block places = ab_nest_to_block((ab_nest[]){*nest}, AB_POSITION, 0, axes);
        return ab_region_index_search(index->places, &places, 0, cut_at_region, &self);
    }
    for (size_t b = 0; b < index->count; b++)
        if (!cut_at_block(&self, b))
            return false;
    return true;
}

static int64_t element_at(const ab_block *block, int64_t place)
{
    int64_t offset = block->offset, rest = place - block->place;
    for (const ab_axis *axis = block->axes; axis < block->axes + block->rank; axis++) {
        offset += rest / axis->place_stride * axis->stride;
        rest %= axis->place_stride;
    }
    return offset;
}

/* The block's elements at the positions of a piece that was cut at it, with an axis for each loop. */
static ab_block block_along(const ab_block *block, const ab_nest *piece, ab_axis axes[AB_MAX_AXES])
{
    const int64_t place = piece->base[AB_POSITION], first = element_at(block, place);
    for (uint32_t d = 0; d < piece->rank; d++) {
        const ab_loop *loop = &piece->loops[d];
        axes[d] = (ab_axis){loop->extent, element_at(block, place + loop->step[AB_POSITION]) - first,
                            loop->step[AB_TAG]};
    }
    return (ab_block){block->variable, piece->rank, first, piece->base[AB_TAG], axes};
}

/* ---- One view ---- */

typedef struct selection {
    ab_block_visitor *visit;
    void *context;
} selection;

static bool select_piece(void *context, const ab_nest *piece, const ab_block *block)
{
    const selection *self = context;
    ab_axis axes[AB_MAX_AXES];
    const ab_block along = block_along(block, piece, axes);
    ab_nest elements = ab_nest_of_elements(&along);
    const ab_block selected = ab_nest_to_block(&elements, AB_TAG, block->variable, axes);
    return self->visit(self->context, &selected);
}

bool ab_view_index_select(const ab_view_index *index, const ab_nest *nest, ab_block_visitor *visit,
                          void *context)
{
    return cut(index, nest, select_piece, &(selection){visit, context});
}

/* ---- Several views ---- */

/* The block of one view that a piece lies in, and the same for the view before. */
typedef struct lineage {
    const ab_block *block;
    const struct lineage *before;
} lineage;

typedef struct aligned_piece {
    ab_nest nest;
    const lineage *blocks;
} aligned_piece;

typedef AB_ARRAY(aligned_piece) piece_list;

typedef struct aligner {
    ab_arena arena;
    piece_list pieces;
    const lineage *before;
    size_t most;
} aligner;

static bool keep_piece(void *context, const ab_nest *piece, const ab_block *block)
{
    aligner *self = context;
    const lineage blocks = {block, self->before};
    AB_PUSH(&self->pieces, (aligned_piece){*piece, AB_ARENA_COPY(&self->arena, &blocks, 1)});
    return self->pieces.count <= self->most;
}

static int compare_pieces(const void *a, const void *b)
{
    return AB_COMPARE(((const aligned_piece *)a)->nest.base[AB_TAG],
                      ((const aligned_piece *)b)->nest.base[AB_TAG]);
}

bool ab_views_align(const ab_view_index *const *views, size_t count, size_t begin, size_t end, size_t most,
                    ab_aligned_visitor *visit, void *context)
{
    aligner self = {.most = most};
    AB_PUSH(&self.pieces,
            (aligned_piece){ab_nest_of_range((int64_t)begin, (int64_t)begin, (int64_t)(end - begin)), NULL});
    bool are_few = true;
    for (size_t v = 0; v < count && are_few; v++) {
        const piece_list coarser = self.pieces;
        self.pieces = (piece_list){0};
        for (size_t p = 0; p < coarser.count && are_few; p++) {
            self.before = coarser.items[p].blocks;
            are_few = cut(views[v], &coarser.items[p].nest, keep_piece, &self);
        }
        free(coarser.items);
    }

    ab_block *blocks = AB_ARENA_NEW(&self.arena, ab_block, count);
    ab_axis *axes = AB_ARENA_NEW(&self.arena, ab_axis, count * AB_MAX_AXES);
    AB_SORT(self.pieces.items, self.pieces.count, compare_pieces);
    for (size_t p = 0; p < self.pieces.count && are_few; p++) {
        const aligned_piece *piece = &self.pieces.items[p];
        size_t v = count;
        for (const lineage *at = piece->blocks; at; at = at->before) {
            v--;
            blocks[v] = block_along(at->block, &piece->nest, axes + v * AB_MAX_AXES);
        }
        visit(context, blocks);
    }
    free(self.pieces.items);
    ab_arena_free(&self.arena);
    return are_few;
}

bool ab_views_equal(const ab_view *a, const ab_view *b)
{
    if (a->count != b->count || a->block_count != b->block_count)
        return false;
    for (size_t i = 0; i < a->block_count && a->blocks != b->blocks; i++) {
        const ab_block *x = &a->blocks[i], *y = &b->blocks[i];
        if (x->variable != y->variable || x->rank != y->rank || x->offset != y->offset ||
            x->place != y->place || (x->rank && memcmp(x->axes, y->axes, x->rank * sizeof *x->axes) != 0))
            return false;
    }
    return true;
}
