/* Finding a view's elements by their places: for cropping a view, for composing two, and for going through
 * several in step. */
#ifndef AB_TENSOR_VIEW_INDEX_H
#define AB_TENSOR_VIEW_INDEX_H

#include "tensor/nest.h"
#include "tensor/region.h"

typedef struct ab_view_index {
    size_t count;
    const ab_block *blocks;
    ab_region_index *places; /* NULL if the blocks are few */
} ab_view_index;

/* The blocks need not cover every place, but no two may share one. They and `arena` must outlive the index.
 */
ab_view_index ab_view_index_create(const ab_block *blocks, size_t count, ab_arena *arena);
void ab_view_index_destroy(ab_view_index *index);

/* Takes the positions of `nest` as places, and visits the elements there as blocks whose places are the
 * nest's tags. Places that the view lacks are left out. It allocates nothing. */
bool ab_view_index_select(const ab_view_index *index, const ab_nest *nest, ab_block_visitor *visit,
                          void *context);

/* Receives one block of each view. All have the same extents and the same places, but their axes are in no
 * special order. */
typedef void ab_aligned_visitor(void *context, const ab_block *blocks);

/* Cuts places [begin, end) into pieces on which each of `count` views is one block. Returns false, having
 * visited none, if that would take more than `most` pieces. */
bool ab_views_align(const ab_view_index *const *views, size_t count, size_t begin, size_t end, size_t most,
                    ab_aligned_visitor *visit, void *context);

/* Whether two views are made of the same blocks. Equal views that were lowered differently may not be. */
bool ab_views_equal(const ab_view *a, const ab_view *b);

#endif
