/* A kernel that runs some boxes of another, on operands that are cropped to what those touch. It lets a
 * member's share of any kernel be an ordinary step. */
#ifndef AB_CLUSTER_BOX_KERNEL_H
#define AB_CLUSTER_BOX_KERNEL_H

#include "executable/footprint.h"
#include "executable/kernel_call.h"
#include "tensor/view_index.h"

enum { AB_MOST_BOX_OPERANDS = 16 };

typedef struct ab_boxes {
    size_t first_stage, end_stage;
    abele_box box; /* of the first stage; the others run whole */

    /* If so, the workspace begins as the exclusive or of the variables `loads`, and ends in `*store` unless
     * that is NULL. Each of the two takes one more of the stages that a kernel may have. */
    bool shares_workspace;
    size_t load_count;
    const uint32_t *loads, *store;
} ab_boxes;

/* Makes the kernel known to this process, and also as AB_PACKING_PART_KERNEL. */
void ab_box_kernel_register(void);

/* `call` is the plan of `step`, and must be transparent; `views` are its operands'. The result is in `arena`.
 */
const ab_kernel_step *ab_box_step(const ab_kernel_step *step, const ab_kernel_call *call,
                                  const ab_view_index *views, const ab_boxes *boxes, ab_arena *arena);

/* What such a step really touches, which may be less than its operands. */
void ab_box_step_footprint(const ab_kernel_step *step, ab_use_visitor *visit, void *context);

/* The name and version of the kernel that a step runs, whether or not it is such a step. */
const char *ab_inner_kernel(const ab_kernel_step *step, uint32_t *version);

#endif
