/* A kernel step that has been put to its kernel: the call that describes it, and the plan that came back. */
#ifndef AB_EXECUTABLE_KERNEL_CALL_H
#define AB_EXECUTABLE_KERNEL_CALL_H

#include "executable/executable.h"

typedef struct ab_kernel_call {
    const abele_kernel *kernel;
    abele_kernel_call call;
    abele_array *arrays; /* the call's operands; they have row-major strides and no data */

    /* Chunks have become spaces of one dimension, and no grain is 0. It is pointwise only if it has
     * `run_box`, one stage, no workspace, operands of one size that is not 0, and a point for each element.
     */
    abele_kernel_plan plan;
    bool runs_on_parts; /* the kernel called itself pointwise, in whatever form */
    bool saturates;     /* as the step says */
    size_t first_stage; /* that is not empty, if any is */
    size_t stage_count; /* the stages from this one on are empty, and some before it may be */
} ab_kernel_call;

/* Finds the step's kernel and asks for its plan. Of the operands' views, only the types and counts matter.
 * The call refers to the step and to `arena`. */
bool ab_kernel_call_plan(ab_kernel_call *call, const ab_kernel_step *step, ab_arena *arena);

/* Visits the regions, none of them empty, that a box touches. If the plan has `steering`, `data` is the call
 * with those operands' data, or else NULL for any that it could touch. */
void ab_kernel_call_touch(const ab_kernel_call *call, const abele_kernel_call *data, size_t stage,
                          const abele_box *box, abele_region_visitor *visit, void *context);

/* The same for the whole of each stage from `first` on. */
void ab_kernel_call_touch_stages(const ab_kernel_call *call, const abele_kernel_call *data, size_t first,
                                 abele_region_visitor *visit, void *context);

/* Fails unless the regions of each whole stage fit their operands, and leave out none of one that is written.
 */
bool ab_kernel_call_check_regions(const ab_kernel_call *call, const ab_kernel_step *step);

/* Whether the kernel says what each of its boxes touches, whatever the data. */
static inline bool ab_kernel_call_is_transparent(const ab_kernel_call *call)
{
    return call->plan.is_pointwise || (call->kernel->touch && !call->plan.steering);
}

/* Whether no two stages touch an element of a written operand, so that each box can have its own copy. */
bool ab_kernel_call_writes_once(const ab_kernel_call *call, const ab_kernel_step *step);

/* Whether bit `operand` is set in one of the plan's masks. */
static inline bool ab_mask_has_operand(uint64_t mask, size_t operand)
{
    return mask >> AB_MIN(operand, 63) & 1;
}

abele_box ab_space_whole(const abele_space *space);

/* 0 if there is no such stage. */
double ab_box_points(const abele_space *space, const abele_box *box);

/* The box that is number `slab` when the space is cut along `dim` at multiples of `thickness`. */
abele_box ab_space_slab(const abele_space *space, size_t dim, size_t thickness, size_t slab);

#endif
