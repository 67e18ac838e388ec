/* Kernel steps, cut into jobs.
 *
 * An operand that the kernel cannot use where it lies is copied: for each box to the thread's scratch memory
 * if the kernel says what the box touches, and otherwise as a whole to the workspace. */
#ifndef AB_HOST_KERNELS_H
#define AB_HOST_KERNELS_H

#include "host/items.h"

typedef struct ab_bound_kernel {
    size_t stage_count;
    struct ab_bound_stage {
        size_t count;
        const ab_item *items; /* they last until planning is over */
    } stages[ABELE_MAX_KERNEL_STAGES];
    double cost_ns;

    struct ab_whole_operands *whole; /* what must be copied around the stages, or NULL */
    bool is_transparent;             /* its items touch what they say, and are worth ordering one by one */
    bool may_fail;
    bool has_workspace; /* no other kernel may run until it is over */
} ab_bound_kernel;

/* Finds the kernel and asks for its plan, and grows the workspace and the scratch memory to suit. `runs` is a
 * guess at how often the step runs in one run. With `stays_in_cache` its results do not bypass the cache,
 * however large. */
ab_bound_kernel *ab_kernel_bind(ab_host *host, size_t step, double runs, bool stays_in_cache);

#endif
