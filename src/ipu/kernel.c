/* See kernel.h. */
#include "ipu/kernel.h"

#include "base/error.h"
#include "ipu/operator_kinds.h"

/* An executable can be inspected without its kernels, so a refusal is no error here. */
static bool ask_kernel(ab_kernel_call *call, const ab_kernel_step *step, ab_arena *arena)
{
    const bool had_error = ab_error_pending();
    const bool is_known = ab_kernel_call_plan(call, step, arena) && ab_kernel_call_check_regions(call, step);
    if (!is_known && !had_error)
        abele_error_take(NULL);
    return is_known;
}

static void add_kernel(ab_operators *operators, const ab_kernel_step *step, ab_view *views)
{
    ab_planner *planner = operators->planner;
    for (size_t o = 0; o < step->operand_count; o++) {
        views[o] = ab_ipu_plan_locate(planner->plan, &step->operands[o].view, &planner->plan->arena);
        if (!ab_plan_claim(planner, views[o].block_count * AB_BYTES_PER_PIECE))
            return;
    }
    ab_arena arena = {0};
    ab_kernel_call call;
    const ab_operator kernel = {step, views, ask_kernel(&call, step, &arena) ? &call : NULL};
    if (!ab_plan_product(operators, &kernel) && !ab_plan_reduction(operators, &kernel) &&
        !ab_plan_boxes(operators, &kernel))
        ab_plan_in_place(operators, &kernel);
    ab_arena_free(&arena);
}

void ab_plan_kernels(ab_operators *operators, ab_ipu_stage *stage)
{
    ab_ipu_plan *plan = operators->planner->plan;
    const ab_step *steps = plan->executable->steps.items;
    for (size_t s = 0; s < stage->step_count; s++)
        stage->view_count += steps[stage->steps[s]].kernel->operand_count;
    ab_view *views = AB_ARENA_NEW(&plan->arena, ab_view, stage->view_count);
    stage->views = views;
    for (size_t s = 0; s < stage->step_count && !operators->planner->is_too_large; s++) {
        add_kernel(operators, steps[stage->steps[s]].kernel, views);
        views += steps[stage->steps[s]].kernel->operand_count;
    }
    ab_operators_finish(operators);
}
