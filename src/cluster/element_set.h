/* Sets of elements, made from blocks. The places of the blocks that go in mean nothing, and those of the
 * blocks that come out are their elements. */
#ifndef AB_CLUSTER_ELEMENT_SET_H
#define AB_CLUSTER_ELEMENT_SET_H

#include "tensor/region.h"

/* Replaces blocks that share no element by few regions with the same elements. New axes go to `arena`. */
void ab_blocks_merge(ab_blocks *blocks, ab_arena *arena);

/* The same for blocks that may overlap. Equal lists give equal results. */
void ab_blocks_unite(ab_blocks *blocks, ab_arena *arena);

/* A set that grows between questions. Zeroed, it is empty. */
typedef struct ab_element_set {
    ab_arena arena;
    ab_regions regions;
    AB_ARRAY(struct ab_indexed_run) runs; /* of the regions, each under half the one before */
} ab_element_set;

void ab_element_set_add(ab_element_set *set, const ab_block *block);
bool ab_element_set_overlaps(ab_element_set *set, const ab_block *block);
void ab_element_set_free(ab_element_set *set);

#endif
