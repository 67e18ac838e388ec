/* Kernel steps and copies that run as part of a compute set.
 *
 * A program keeps its graph alive, and a set belongs to its graph, so the set holds copies of the steps that
 * name no graph. */
#include "base/error.h"
#include "graph/program.h"

#include <abele/binding.h>

static bool check_step(void *context, const abele_program *step, bool is_first_visit)
{
    const abele_compute_set *set = context;
    if (step->graph && step->graph != set->graph)
        return ab_fail(ABELE_ERROR_ARGUMENT, "compute set '%s' cannot take a step of another graph",
                       set->name);
    if (step->kind == AB_STEP_SEQUENCE && !is_first_visit && step->flat_size > 0)
        return ab_fail(ABELE_ERROR_PROGRAM, "compute set '%s' cannot take one sequence twice at once",
                       set->name);
    return step->kind == AB_STEP_SEQUENCE || step->kind == AB_STEP_KERNEL || step->kind == AB_STEP_COPY ||
           ab_fail(ABELE_ERROR_PROGRAM, "compute set '%s' takes only kernel steps and copies, and no %s",
                   set->name, ab_step_kind_name(step->kind));
}

static bool keep_step(void *context, const abele_program *step, bool is_first_visit)
{
    (void)is_first_visit;
    abele_compute_set *set = context;
    if (step->kind == AB_STEP_SEQUENCE)
        return true;
    abele_program *kept = ab_program_create(set->name, step->kind, 0, NULL);
    kept->tensor_count = step->tensor_count;
    if (step->tensor_count)
        kept->tensors = ab_duplicate(step->tensors, step->tensor_count * sizeof *step->tensors);
    const ab_kernel_details *details = step->details;
    if (step->kind == AB_STEP_KERNEL) {
        kept->index = (uint32_t)set->number + 1;
        kept->details =
            ab_duplicate(details, sizeof *details + details->parameter_bytes + step->tensor_count);
    }
    AB_PUSH(&set->steps, kept);
    return true;
}

bool abele_compute_set_add_steps(abele_compute_set *set, abele_program *steps)
{
    const bool ok = ab_given(set) && ab_given(steps) && ab_programs_walk(1, &steps, check_step, set) &&
                    ab_programs_walk(1, &steps, keep_step, set);
    abele_program_release(steps);
    return ok;
}
