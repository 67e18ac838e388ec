/* Where a kernel step runs.
 *
 * A pointwise kernel is cut into smaller steps, so that each member makes the results that it owns. Nothing
 * says which elements a chunk of any other kernel touches, so that runs whole on the member with most of its
 * data. */
#ifndef AB_CLUSTER_KERNEL_PARTS_H
#define AB_CLUSTER_KERNEL_PARTS_H

#include "cluster/owners.h"

typedef struct ab_kernel_part {
    const ab_kernel_step *kernel;
    size_t member;
} ab_kernel_part;

typedef AB_ARRAY(ab_kernel_part) ab_kernel_parts;

/* The parts are independent of each other. What they refer to is in `arena` or in the step. */
ab_kernel_parts ab_kernel_divide(const ab_kernel_step *step, const ab_owners *owners, ab_arena *arena);

#endif
