/* Appending to a program that the caller goes on using after a failure. */
#include "base/error.h"
#include "graph/program.h"

bool abele_program_add(abele_program **steps, abele_program *step)
{
    /* These are all the ways in which abele_program_append can fail, which would release `*steps`. */
    if (!ab_given(step) || !ab_given(steps) || !ab_given(*steps))
        return ab_program_discard(step);
    if (step->graph && (*steps)->graph && step->graph != (*steps)->graph) {
        abele_error_raise(ABELE_ERROR_ARGUMENT, "a step (%s) cannot be added to a program of another graph",
                          ab_step_kind_name(step->kind));
        return ab_program_discard(step);
    }
    *steps = abele_program_append(*steps, step);
    return *steps != NULL;
}
