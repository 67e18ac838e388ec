/* A run that fails at a step must leave what the written program would: earlier steps done, and later ones
 * not begun. Only the variables that are live between runs can show that, and they are said to *last*.
 *
 * So a pass may move work across a step that may fail, or join it to that step, only if the work writes
 * nothing that lasts. Liveness counts failures among the futures, which covers work that is removed.
 *
 * No vertex is such a step: one that returns false ends a run only when the optimiser is off, and a failed
 * assertion ends the process. */
#ifndef AB_OPTIMISE_FAILURES_H
#define AB_OPTIMISE_FAILURES_H

#include "optimise/program.h"

/* These two ask liveness, so the variables must be older than the pass. */
bool ab_variable_lasts(ab_optimised *program, uint32_t variable);
bool ab_step_writes_lasting(ab_optimised *program, size_t step);

/* Whether a failure of either step could show that the two had changed places, or had run together. */
bool ab_failure_orders(ab_optimised *program, size_t a, size_t b);

#endif
