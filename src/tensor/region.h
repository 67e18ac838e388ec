/* Sets of elements: which blocks overlap, where, and how to find out among many.
 *
 * A region is a block in the form in which membership is a matter of digits: its strides are positive and
 * falling, and each is more than the span of those after it. Its places mean nothing. */
#ifndef AB_TENSOR_REGION_H
#define AB_TENSOR_REGION_H

#include "tensor/block.h"
#include "tensor/piece_sample.h"

typedef struct ab_region {
    ab_block block;
    size_t owner; /* the caller's to choose */
} ab_region;

typedef AB_ARRAY(ab_region) ab_regions;

/* Appends regions that together hold the elements of `block`, with their axes in `arena`; nearly always one.
 * Returns false if the block refers to each of its elements more than once, through a stride of 0.
 * Only a file can hold a block that needs too many. That records an error, and appends the block's bounds. */
bool ab_regions_add(ab_regions *regions, ab_arena *arena, const ab_block *block, size_t owner);

/* How many regions that takes. */
size_t ab_block_region_count(const ab_block *block);

/* Cuts `block` into pieces inside and outside the region, each with its places. `outside` may be NULL. */
bool ab_block_divide(const ab_block *block, const ab_block *region, ab_block_visitor *inside,
                     ab_block_visitor *outside, void *context);

/* The same, leaving out pieces in which `sample`, unless it is NULL, has no probe. */
bool ab_block_divide_sample(const ab_block *block, const ab_block *region, ab_piece_sample *sample,
                            ab_block_visitor *inside, ab_block_visitor *outside, void *context);

/* Whether the two share an element. If so and `shared` is not NULL, it receives one. */
bool ab_block_overlaps(const ab_block *block, const ab_block *region, ab_element *shared);

/* A fixed set of regions, arranged so that a search costs about the logarithm of their number. */
typedef struct ab_region_index ab_region_index;

/* The regions are copied, but their axes must outlive the index. */
ab_region_index *ab_region_index_create(const ab_region *regions, size_t count);
void ab_region_index_destroy(ab_region_index *index);

/* Returns false to stop the search. */
typedef bool ab_region_visitor(void *context, const ab_region *region);

/* Visits, in no special order, each region with an owner of at least `least_owner` that overlaps `block`.
 * Returns false if it was stopped. */
bool ab_region_index_search(const ab_region_index *index, const ab_block *block, size_t least_owner,
                            ab_region_visitor *visit, void *context);

/* Whether the view refers to some element twice. If so and `alias` is not NULL, it receives one. */
bool ab_view_has_aliases(const ab_view *view, ab_element *alias);

/* Whether the two share an element. If so and `shared` is not NULL, it receives one. */
bool ab_views_overlap(const ab_view *a, const ab_view *b, ab_element *shared);

#endif
