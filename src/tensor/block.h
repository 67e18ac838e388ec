/* Strided blocks: the form in which the rest of Abele sees a view.
 *
 * A block is a loop nest over one variable. At loop indices i[0..rank) it pairs
 *     element  offset + sum(i[d] * axes[d].stride)        of the variable with
 *     place    place  + sum(i[d] * axes[d].place_stride)  of the flattened view.
 * The blocks of a view cover each place exactly once, but may cover an element many times or not at all.
 * A block stitched to its halos is nine blocks at any size. */
#ifndef AB_TENSOR_BLOCK_H
#define AB_TENSOR_BLOCK_H

#include "base/arena.h"

#include <abele/tensor.h>

/* Views that would need more axes get more blocks. */
#define AB_MAX_AXES 8

typedef struct ab_axis {
    int64_t extent; /* at least 2 */
    int64_t stride;
    int64_t place_stride;
} ab_axis;

typedef struct ab_block {
    uint32_t variable;
    uint32_t rank;
    int64_t offset;
    int64_t place;
    const ab_axis *axes; /* in a view's blocks, place strides are positive and fall from first to last */
} ab_block;

typedef AB_ARRAY(ab_block) ab_blocks;

/* A lowered view. It has no shape. */
typedef struct ab_view {
    abele_type type;
    size_t count;
    size_t block_count;
    const ab_block *blocks; /* in order of `place` */
} ab_view;

/* Receives a block that lasts only for the call. Returns false to stop. */
typedef bool ab_block_visitor(void *context, const ab_block *block);

/* The number of places. */
int64_t ab_block_count(const ab_block *block);

/* The lowest and the highest element. */
void ab_block_bounds(const ab_block *block, int64_t *lowest, int64_t *highest);

/* How many places lie from the first that the axes reach to the last. */
int64_t ab_place_span(const ab_axis *axes, uint32_t rank);

/* Whether the elements are consecutive and ascending, at consecutive places. */
bool ab_block_is_contiguous(const ab_block *block);

/* The block with its axes copied to `arena`. */
ab_block ab_block_keep(const ab_block *block, ab_arena *arena);

/* The block with elements and places exchanged, so that copying goes the other way. */
ab_block ab_block_turn_round(const ab_block *block, uint32_t variable, ab_axis axes[AB_MAX_AXES]);

/* Visits a piece for each iteration of the block's first `outer` axes. Returns false if it was stopped. */
bool ab_block_each_inner(const ab_block *block, uint32_t outer, ab_block_visitor *visit, void *context);

/* Visits the block as contiguous blocks. This can take time per element. Returns false if it was stopped. */
bool ab_block_each_run(const ab_block *block, ab_block_visitor *visit, void *context);

/* How many blocks that visits. */
int64_t ab_block_run_count(const ab_block *block);

/* A list that blocks are collected in, and the arena that their axes go to. */
typedef struct ab_block_sink {
    ab_blocks blocks;
    ab_arena *arena;
    bool is_full; /* a block has been refused, so the list is of no use */
} ab_block_sink;

/* A visitor that appends to the ab_block_sink that is its context. It fails as ab_list_may_grow does. */
bool ab_block_collect(void *sink, const ab_block *block);

/* Orders blocks by place, and by variable and offset; for qsort. */
int ab_block_compare_places(const void *a, const void *b);
int ab_block_compare_elements(const void *a, const void *b);

/* The view of `count` consecutive elements of one variable. */
ab_view ab_view_of_range(ab_arena *arena, abele_type type, uint32_t variable, int64_t offset, size_t count);

/* Whether the elements are consecutive, ascending elements of one variable. */
bool ab_view_is_contiguous(const ab_view *view);

/* An element of a variable. */
typedef struct ab_element {
    uint32_t variable;
    int64_t offset;
} ab_element;

/* Whether the block's elements are those that its places have in an array with these strides, from `offset`.
 */
bool ab_block_has_strides(const ab_block *block, size_t rank, const size_t *shape, const int64_t *strides,
                          int64_t offset);

/* Whether the view, which is not empty, is one variable from `*first` on with one stride for each dimension
 * of `shape`, however many blocks it has. A dimension of extent 1 gets stride 0. */
bool ab_view_is_strided(const ab_view *view, size_t rank, const size_t *shape, ab_element *first,
                        int64_t *strides);

#endif
