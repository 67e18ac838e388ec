/* Which adjacent steps share a stage, and so its exchanges. */
#ifndef AB_IPU_GROUPS_H
#define AB_IPU_GROUPS_H

#include "ipu/plan.h"

/* How many of `count` adjacent copies, at least one, merge with the first; `*split` says what stops them. */
size_t ab_copy_group_length(const abele_executable *executable, size_t count, const size_t *steps,
                            ab_ipu_split *split);

/* A step, and how long the longest chain is of earlier steps that it must follow. */
typedef struct ab_waved_step {
    size_t wave, position;
} ab_waved_step;

/* Sorts `count` adjacent steps into waves, in each of which no step depends on another. The caller frees the
 * list. */
ab_waved_step *ab_sort_into_waves(const abele_executable *executable, size_t count, const size_t *steps);

#endif
