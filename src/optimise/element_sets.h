/* Sets of one variable's elements, as blocks whose places are their elements. So each is also the move that
 * copies those elements to another variable of the same size. */
#ifndef AB_OPTIMISE_ELEMENT_SETS_H
#define AB_OPTIMISE_ELEMENT_SETS_H

#include "tensor/region.h"

/* Each cut takes from the budget. Once that is negative, results are of no use. */
typedef struct ab_cutter {
    ab_arena arena;
    int64_t budget;
} ab_cutter;

/* A zeroed set is empty. Its regions may overlap, and are all of variable 0. */
typedef struct ab_element_set {
    ab_regions regions;
    ab_region_index *index; /* once it has been searched */
} ab_element_set;

/* Adds the block's elements, whichever variable it has, with a rank that ab_elements_cut can choose by. */
void ab_elements_add(ab_cutter *cutter, ab_element_set *set, const ab_block *block, size_t rank);

/* Adds the elements of `pieces` that `set` has with at least `least_rank` to `inside`, and the others to
 * `outside`. Either may be NULL. Returns whether any was inside. */
bool ab_elements_cut(ab_cutter *cutter, const ab_element_set *pieces, ab_element_set *set, size_t least_rank,
                     ab_element_set *inside, ab_element_set *outside);

/* Leaves each element in one region only, joins neighbours, and returns the number of elements. */
size_t ab_elements_tidy(ab_cutter *cutter, ab_element_set *set);

/* Leaves it empty. */
void ab_elements_free(ab_element_set *set);

#endif
