#include "optimise/failures.h"

bool ab_variable_lasts(ab_optimised *program, uint32_t variable)
{
    return ab_is_live_between_runs(ab_liveness_of(program), variable);
}

bool ab_step_writes_lasting(ab_optimised *program, size_t step)
{
    const ab_variable_uses uses = ab_uses_of(program, step);
    for (const ab_variable_use *use = uses.items; use < uses.items + uses.count; use++)
        if (use->is_written && ab_variable_lasts(program, use->variable))
            return true;
    return false;
}

bool ab_failure_orders(ab_optimised *program, size_t a, size_t b)
{
    if (ab_step_may_fail(program, a))
        return ab_step_may_fail(program, b) || ab_step_writes_lasting(program, b);
    return ab_step_may_fail(program, b) && ab_step_writes_lasting(program, a);
}
