/* What a view is made of.
 *
 * Every view is an offset and one stride per dimension over a flat source, so slicing, permuting, reversing
 * and most reshapes only do arithmetic and leave no chain behind. The source is a variable or a join. A join
 * interleaves flattened views, which is what a concatenation does; a join of one part stands for a reshape
 * that strides cannot express. */
#ifndef AB_TENSOR_TENSOR_H
#define AB_TENSOR_TENSOR_H

#include "base/text.h"
#include "tensor/nest.h"

typedef struct ab_variable_label {
    const char *name;
    bool is_constant;
} ab_variable_label;

/* Where one graph's views live, and the little that they know of its variables. */
typedef struct ab_view_space {
    ab_arena arena;
    abele_graph *graph;
    AB_ARRAY(ab_variable_label) labels;
} ab_view_space;

typedef struct ab_join_part {
    const abele_tensor *tensor;
    int64_t end; /* of its share of each row */
} ab_join_part;

/* Rows of `parts[count - 1].end` elements. Each part fills its share of every row, in order. */
typedef struct ab_join {
    int64_t rows;
    size_t weight; /* the number of parts, counting those that have been grouped into inner joins */
    size_t
        pieces; /* the least that lowering all of it visits: a join within it counts each time it is used */
    size_t count;
    ab_join_part parts[];
} ab_join;

struct abele_tensor {
    ab_view_space *space;
    const ab_join *join; /* the source, or NULL for `variable` */
    uint32_t variable;   /* with a join, that of its first part */
    abele_type type;
    size_t rank, count;
    int64_t offset;
    const size_t *shape;
    const int64_t *strides;
};

/* The number of elements in a shape. Fails with ABELE_ERROR_OVERFLOW, naming `what`, past the limits. */
bool ab_shape_count(const char *what, size_t rank, const size_t *shape, size_t *count);

/* A view of the whole of a variable, whose shape has been checked. */
const abele_tensor *ab_tensor_of_variable(ab_view_space *space, uint32_t variable, abele_type type,
                                          size_t rank, const size_t *shape);

/* The view with another source: all of `join`, in row-major order. */
const abele_tensor *ab_tensor_of_join(const abele_tensor *like, const ab_join *join, size_t rank,
                                      const size_t *shape);

/* The elements of the flattened `tensor` at the block's offsets, in the order of its axes, as a flat view. */
const abele_tensor *ab_tensor_pick(const abele_tensor *tensor, const ab_block *block);

/* abele_tensor_concat, for parts that are known to fit together, and with no limit on their pieces. */
const abele_tensor *ab_tensor_concat(size_t dim, size_t count, const abele_tensor *const *parts);

/* Whether the view reads its source in order from the start. */
bool ab_tensor_is_row_major(const abele_tensor *tensor);

/* "float {4, 6} 'name'" */
ab_phrase ab_tensor_phrase(const abele_tensor *tensor);

/* Fails with ABELE_ERROR_INDEX, naming `verb`, unless every span lies within the flattened tensor; and as
 * ab_tensor_pieces_fit does, unless the spans are short. */
bool ab_spans_fit(const char *verb, const abele_tensor *tensor, size_t count, const abele_span *spans);

/* ---- Lowering ----
 * A few calls can make a view with billions of pieces, so whatever lowers one that a user gave, or keeps it
 * to be lowered, asks ab_tensor_pieces_fit first. */

/* How many regions the blocks of a view that is not empty make, or some number past AB_MOST_BLOCKS. */
size_t ab_tensor_count_pieces(const abele_tensor *tensor);

/* Fails as ab_blocks_fit does, naming `verb`. It costs nothing for a view of up to 2^24 elements, and
 * otherwise no memory per piece. */
bool ab_tensor_pieces_fit(const char *verb, const abele_tensor *tensor);

/* The same for the pieces that pair up the elements of two views, each of which has passed. */
bool ab_tensor_pairs_fit(const char *verb, const abele_tensor *from, const abele_tensor *to);

/* Takes the nest's positions as places in `tensor`, and visits blocks of the elements that are there, with
 * the nest's tags as their places. It takes no stack per level of the view. Returns false if it was stopped.
 */
bool ab_tensor_resolve(const abele_tensor *tensor, const ab_nest *places, ab_block_visitor *visit,
                       void *context);

/* Receives `places` of a part of a join. Returns false to stop. */
typedef bool ab_part_visitor(void *context, const abele_tensor *part, const ab_nest *places);

/* The first level of that: what lies in the parts of a join goes to `visit_part` instead. Pieces in which
 * `sample` has no probe may be left out. */
bool ab_tensor_resolve_once(const abele_tensor *tensor, const ab_nest *places, ab_piece_sample *sample,
                            ab_part_visitor *visit_part, ab_block_visitor *visit, void *context);

/* Resolves every place, in no special order. */
bool ab_tensor_each_block(const abele_tensor *tensor, ab_block_visitor *visit, void *context);

/* Sorts blocks that have distinct places by place, merges those that continue each other, and returns how
 * many are left. New axes go to `arena`. */
size_t ab_blocks_coalesce(ab_block *blocks, size_t count, ab_arena *arena);

/* The `count` tensors, flattened and one after another, as blocks in `arena`. */
ab_view ab_tensors_lower(abele_type type, size_t count, const abele_tensor *const *tensors, ab_arena *arena);

static inline ab_view ab_tensor_lower(const abele_tensor *tensor, ab_arena *arena)
{
    return ab_tensors_lower(tensor->type, 1, &tensor, arena);
}

/* ---- Memory order ---- */

/* Puts the pieces in memory order and moves them to `variable`, from `offset` on, leaving out the elements
 * that none of them refers to. Returns the offset after the last. */
int64_t ab_blocks_compact(ab_block_sink *pieces, uint32_t variable, int64_t offset);

/* The flat view that has, at each block's places, the elements of `whole` at the block's offsets.
 * Fails if ordering them does. */
const abele_tensor *ab_tensor_of_blocks(const abele_tensor *whole, const ab_block *blocks, size_t count);

#endif
