/* Sets of elements, made from blocks. The places of the blocks that go in mean nothing, and those of the
 * blocks that come out are their elements. */
#ifndef AB_CLUSTER_ELEMENT_SET_H
#define AB_CLUSTER_ELEMENT_SET_H

#include "executable/hazards.h"

/* Replaces blocks that share no element by few regions with the same elements. New axes go to `arena`.
 * The shapes of the `variables` help, unless that is NULL. */
void ab_blocks_merge(ab_blocks *blocks, const ab_variable *variables, ab_arena *arena);

/* The same for blocks that may overlap. Equal lists give equal results. */
void ab_blocks_unite(ab_blocks *blocks, const ab_variable *variables, ab_arena *arena);

/* A set that grows. Zeroed, it is empty. */
typedef struct ab_element_set {
    ab_hazards recorded;
} ab_element_set;

/* Adds the block's elements, and visits those that are new, unless `visit` is NULL. */
void ab_element_set_add(ab_element_set *set, const ab_block *block, ab_block_visitor *visit, void *context);
void ab_element_set_free(ab_element_set *set);

#endif
