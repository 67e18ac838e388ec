/* Where a kernel step runs.
 *
 * Each member makes the results of a pointwise kernel that it owns. Of a kernel that says what its boxes
 * touch, each member that has a fair part of the data may run one box of the costliest stage. Any other runs
 * whole on the member with most of its data. */
#ifndef AB_CLUSTER_KERNEL_PARTS_H
#define AB_CLUSTER_KERNEL_PARTS_H

#include "cluster/costs.h"
#include "cluster/owners.h"

typedef struct ab_kernel_part {
    const ab_kernel_step *kernel;
    size_t member;
    size_t wave;   /* in one wave, members are independent, and follow the waves before */
    bool is_boxes; /* it is a step of box_kernel.h */
} ab_kernel_part;

typedef AB_ARRAY(ab_kernel_part) ab_kernel_parts;

/* The parts are in order of wave. What they refer to is in `arena` or in the step.
 * Fails if the kernel is missing or refuses the step. */
bool ab_kernel_divide(ab_kernel_parts *parts, const ab_kernel_step *step, ab_owners *owners,
                      const ab_division_aim *aim, ab_arena *arena);

/* For that alone. It adds none if the step is better left whole. */
void ab_add_pointwise_parts(ab_kernel_parts *parts, const ab_kernel_step *step, const ab_owners *owners,
                            ab_arena *arena);

#endif
